#pragma once

#include <functional>
#include <map>
#include <vector>

#include "text/tokenizer/blueprint.h"
#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/pattern.h"
#include "text/tokenizer/trie.h"

namespace rushlight::tokenization {

// Finds added tokens in text: the leftmost first, and there the longest.
class AddedTokenFinder {
 public:
  struct Found {
    Token id;
    size_t begin;  // With any white space that the token swallows.
    size_t end;
  };
  // Whether these bytes of the text may be read as a control token.
  using MayControl = std::function<bool(size_t begin, size_t end)>;

  // Takes the tokens that are looked for after `normalizer` or, if it is null, those looked for before.
  AddedTokenFinder(const std::map<Token, AddedToken>& tokens, const Vocabulary& vocabulary,
                   const Normalizer* normalizer);

  std::vector<Found> find(std::string_view text, const MayControl& may_control) const;
  bool has_control_tokens() const;
  // How the tokens are spelled after the normalizer.
  const std::map<Token, std::string>& normal_forms() const { return normal_forms_; }

 private:
  bool is_whole_word(std::string_view text, size_t begin, size_t end) const;

  std::vector<std::pair<Token, AddedToken>> tokens_;
  std::vector<bool> guarded_;  // For each of those, whether a caller's bytes may not spell it.
  std::map<Token, std::string> normal_forms_;
  Trie trie_;  // Of indexes into tokens_.
  Pattern word_character_ = Pattern::regex(std::string("[").append(kWordCharacters).append("]"));
};

}  // namespace rushlight::tokenization
