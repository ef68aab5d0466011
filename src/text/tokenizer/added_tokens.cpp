#include "text/tokenizer/added_tokens.h"

#include <algorithm>

#include <utility>

namespace rushlight::tokenization {
namespace {

// Many files do not flag the tokens that open and close turns as special, but their spelling shows it.
bool looks_like_marker(std::string_view spelling) {
  if (!spelling.starts_with('<') || !spelling.ends_with('>')) return false;
  return spelling.starts_with("<|") || spelling.ends_with("|>") || spelling.starts_with("<｜") ||
         spelling.ends_with("_of_turn>");
}

}  // namespace

AddedTokenFinder::AddedTokenFinder(const std::map<Token, AddedToken>& tokens, const Vocabulary& vocabulary,
                                   const Normalizer* normalizer) {
  std::vector<Trie::Entry> entries;

  for (const auto& [id, token] : tokens) {
    if (token.normalized != (normalizer != nullptr)) continue;
    std::string_view key = vocabulary.spelling(id);
    if (Text storage; normalizer) key = normal_forms_[id] = normalizer->apply({key}, storage).bytes;
    if (key.empty()) continue;
    entries.push_back({key, static_cast<std::int32_t>(tokens_.size())});
    tokens_.emplace_back(id, token);
    guarded_.push_back(token.special || looks_like_marker(vocabulary.spelling(id)));
  }
  trie_ = Trie(std::move(entries));
}

std::vector<AddedTokenFinder::Found> AddedTokenFinder::find(std::string_view text,
                                                            const MayControl& may_control) const {
  std::vector<Found> found;
  if (tokens_.empty()) return found;
  for (size_t at = 0, done = 0; at < text.size();) {
    size_t end = at;
    size_t longest = 0;
    trie_.for_each_prefix(text.substr(at), [&](size_t length, size_t index) {
      if (guarded_[index] && !may_control(at, at + length)) return;
      end = at + length;
      longest = index;
    });
    size_t begin = std::exchange(at, std::max(end, at + 1));
    if (begin == end) continue;
    const auto& [id, token] = tokens_[longest];
    if (token.single_word && !is_whole_word(text, begin, end)) continue;
    // A token made of white space can lie within what the one before has swallowed, so begin < done.
    if (token.lstrip) begin = begin > done ? begin - trailing_space(text.substr(done, begin - done)) : done;
    if (token.rstrip) end = end < done ? done : end + leading_space(text.substr(end));
    if (begin < end) found.push_back({id, begin, done = end});
  }
  return found;
}

bool AddedTokenFinder::has_control_tokens() const {
  return std::ranges::find(guarded_, true) != guarded_.end();
}

bool AddedTokenFinder::is_whole_word(std::string_view text, size_t begin, size_t end) const {
  bool adjoins_word = false;
  const auto note = [&](size_t, size_t) { adjoins_word = true; };
  if (begin > 0) word_character_.for_each_match(character_before(text, begin), note);
  if (end < text.size()) word_character_.for_each_match(character_at(text, end), note);
  return !adjoins_word;
}

}  // namespace rushlight::tokenization
