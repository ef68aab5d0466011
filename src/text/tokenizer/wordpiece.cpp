#include "text/tokenizer/subword_model.h"

namespace rushlight::tokenization {
namespace {

// Takes the longest token again and again. A word that this cannot finish is unknown as a whole.
class WordPiece final : public SubwordModel {
 public:
  WordPiece(const json::object& settings, const Vocabulary& vocabulary)
      : SubwordModel(settings, vocabulary),
        openings_(learned_tokens()),
        continuations_(learned_tokens(get_or<std::string>(settings, "continuing_subword_prefix", "##"))),
        max_characters_(get_or<std::int64_t>(settings, "max_input_chars_per_word", 100)) {}

  void encode(std::string_view word, Controls controls, std::vector<Subword>& subwords) const override {
    if (count_characters(word) <= max_characters_ && cover(word, controls, subwords)) return;
    subwords.assign({{unknown(word), 0, static_cast<std::uint32_t>(word.size())}});
  }

 private:
  bool cover(std::string_view word, Controls controls, std::vector<Subword>& subwords) const {
    for (std::uint32_t at = 0; at < word.size(); at = subwords.back().end) {
      Subword longest{0, at, at};
      (at == 0 ? openings_ : continuations_)
          .for_each_prefix(word.substr(at), [&](std::uint32_t length, Token id) {
            if (is_usable(id, controls)) longest = {id, at, at + length};
          });
      if (longest.end == at) return false;
      subwords.push_back(longest);
    }
    return true;
  }

  Trie openings_;
  Trie continuations_;
  size_t max_characters_;
};

}  // namespace

std::unique_ptr<const SubwordModel> make_wordpiece(const json::object& settings,
                                                   const Vocabulary& vocabulary) {
  return std::make_unique<WordPiece>(settings, vocabulary);
}

}  // namespace rushlight::tokenization
