#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "text/tokenizer/steps.h"
#include "text/tokenizer/text.h"
#include "text/tokenizer/vocabulary.h"

namespace rushlight::tokenization {

// The special tokens around and between two texts that are read together.
struct PairFrame {
  std::vector<Token> before;
  std::vector<Token> between;
  std::vector<Token> after;
  std::optional<size_t> second_segment;  // Where in `between` segment 1 begins. It may be at the end.
};

// The last stage: the special tokens around a text, and the trimming of offsets.
class PostProcessor {
 public:
  PostProcessor(const json::object& description, const Vocabulary& vocabulary);

  const std::vector<Token>& before() const { return before_; }
  const std::vector<Token>& after() const { return after_; }
  // None if the tokenizer does not put the first text before the second, in at most two segments.
  const std::optional<PairFrame>& pair() const { return pair_; }

  // `origin`, in characters, without the spaces at the edges of the token, if the tokenizer leaves those out.
  Origin trim(Origin origin, std::string_view spelling, bool is_first) const;

 private:
  void add_template(const json::object& settings);

  std::vector<Token> before_;
  std::vector<Token> after_;
  std::optional<PairFrame> pair_;
  bool trims_ = false;
  bool spares_prefix_space_ = false;
};

}  // namespace rushlight::tokenization
