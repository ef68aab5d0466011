#include "text/tokenizer/subword_model.h"

#include <algorithm>

#include "base/error.h"
#include "text/tokenizer/byte_spelling.h"

namespace rushlight::tokenization {
namespace {

// One token for each word.
class WordLevel final : public SubwordModel {
 public:
  WordLevel(const json::object& settings, const Vocabulary& vocabulary)
      : SubwordModel(settings, vocabulary) {}

  void encode(std::string_view word, Controls controls, std::vector<Subword>& subwords) const override {
    const std::optional<Token> id = find_usable(word, controls);
    subwords.push_back({id ? *id : unknown(word), 0, static_cast<std::uint32_t>(word.size())});
  }
};

}  // namespace

std::unique_ptr<const SubwordModel> SubwordModel::make(const Blueprint& blueprint,
                                                       const Vocabulary& vocabulary) {
  const json::object& settings = as_object(require(blueprint.description, "model"), "model");
  const auto type = get<std::string>(settings, "type");
  if (type == "BPE") return make_bpe(settings, vocabulary, blueprint.merges.get(), blueprint.scores);
  if (type == "Unigram") return make_unigram(settings, vocabulary, blueprint.scores);
  if (type == "WordPiece") return make_wordpiece(settings, vocabulary);
  if (type == "WordLevel") return std::make_unique<WordLevel>(settings, vocabulary);
  fail("the tokenizer model {} is not supported; BPE, Unigram, WordPiece and WordLevel are", type);
}

SubwordModel::SubwordModel(const json::object& settings, const Vocabulary& vocabulary)
    : vocabulary_(vocabulary), unknown_(get_optional<Token>(settings, "unk_id")) {
  if (unknown_ && (*unknown_ < 0 || *unknown_ >= vocabulary.size())) {
    fail("unk_id {} is outside the vocabulary of {} tokens", *unknown_, vocabulary.size());
  }
  if (const auto spelling = get_optional<std::string>(settings, "unk_token"))
    unknown_ = vocabulary.find(*spelling);
  if (get_or(settings, "byte_fallback", false)) {
    for (int byte = 0; byte < 256; ++byte) byte_tokens_[byte] = vocabulary.find(byte_token(byte));
  }
}

std::optional<Token> SubwordModel::find_usable(std::string_view spelling, Controls controls) const {
  const std::optional<Token> id = vocabulary_.find_learned(spelling);
  return id && is_usable(*id, controls) ? id : std::nullopt;
}

Trie SubwordModel::learned_tokens(std::string_view prefix) const {
  std::vector<Trie::Entry> entries;
  for (Token id = 0; id < vocabulary_.size(); ++id) {
    const std::string_view spelling = vocabulary_.spelling(id);
    if (vocabulary_.is_learned(id) && spelling.size() > prefix.size() && spelling.starts_with(prefix)) {
      entries.push_back({spelling.substr(prefix.size()), id});
    }
  }
  return Trie(std::move(entries));
}

Token SubwordModel::unknown(std::string_view text) const {
  if (!unknown_) fail("the vocabulary has no token for \"{:.40}\", and none for unknown text", text);
  return *unknown_;
}

bool SubwordModel::has_byte_tokens(std::string_view text) const {
  return std::ranges::all_of(text, [&](unsigned char byte) { return byte_tokens_[byte].has_value(); });
}

}  // namespace rushlight::tokenization
