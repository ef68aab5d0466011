#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer/steps.h"

namespace rushlight::tokenization {

// Turns the spellings of tokens back into text: the "decoder" of tokenizer.json.
class Detokenizer {
 public:
  explicit Detokenizer(const json::object& description);

  std::string decode(std::vector<std::string> tokens) const;
  // The bytes that a token adds in the middle of a text.
  std::string piece(std::string_view spelling) const;
  bool drops_leading_space() const { return drops_leading_space_; }

 private:
  struct Place {
    bool first = false;
    bool last = false;
  };
  struct Stage {
    enum class Kind {
      kEdit,           // Changes each token.
      kFuse,           // Makes one token of them all.
      kUnspellBytes,   // Reads the byte-level alphabet, then fuses.
      kReadByteTokens  // Makes text of each run of byte tokens.
    } kind;
    std::function<void(std::string& token, Place)> edit;
  };

  void add(const Step& step);
  bool is_fused() const;

  std::vector<Stage> stages_;
  bool drops_leading_space_ = false;
};

}  // namespace rushlight::tokenization
