#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "text/tokenizer/pattern.h"
#include "text/tokenizer/steps.h"
#include "text/tokenizer/text.h"

namespace rushlight::tokenization {

// The second stage: cuts text into words, which no token crosses.
class PreTokenizer {
 public:
  using Sink = std::function<void(const TextView& word)>;

  explicit PreTokenizer(const json::object& description);

  void split(TextView text, const Sink& sink) const { run(0, text, sink); }

  // Whether words still need `spell_bytes`. That is left to the caller, who skips it for words it knows.
  bool leaves_bytes_to_spell() const { return leaves_bytes_to_spell_; }

 private:
  struct Split {
    // What becomes of a match.
    enum class Behavior { kRemoved, kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous };

    Pattern pattern;
    Behavior behavior = Behavior::kIsolated;
    bool invert = false;  // Swaps the matches and the text between them.

    static Behavior behavior_of(const json::object& settings);
    template <class Visit>
    void apply(const TextView& text, Visit&& visit) const;
  };

  void add(const Step& step);
  void run(size_t stage, const TextView& text, const Sink& sink) const;

  std::vector<std::variant<Split, Rewrite>> stages_;
  bool leaves_bytes_to_spell_ = false;
};

}  // namespace rushlight::tokenization
