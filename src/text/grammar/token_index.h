#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "text/grammar/character_set.h"
#include "text/grammar/shared_cache.h"
#include "text/grammar/token_trie.h"

namespace rushlight {
class TokenPipeline;
}

namespace rushlight::grammar {

// Token i is bit i % 32 of word i / 32.
using Mask = std::vector<std::uint32_t>;

inline void allow(std::span<std::uint32_t> mask, std::span<const Token> tokens) {
  for (const std::uint32_t token : tokens) mask[token / 32] |= 1U << (token % 32);
}

// What the tokens do in one state of a string's rule. It holds wherever the string stands, in any grammar.
struct StringTokens {
  using Key = std::array<std::uint64_t, 6>;

  Mask inside;                 // They stay within the string.
  Mask closing;                // Their first quote closes it. Empty if there are none.
  std::vector<Token> unusual;  // A later quote does.
};

// A vocabulary, arranged for making masks. All grammars share one.
struct TokenIndex {
  static constexpr size_t kMaxTokenBytes = 256;
  static constexpr int kMaxPlainLength = 32;

  // Made at the first call for a tokenizer. Each call frees those whose tokenizer is gone.
  static std::shared_ptr<const TokenIndex> of(const std::shared_ptr<const TokenPipeline>& tokenizer);
  // Those that need no escape, and that `.` matches.
  static const CharacterSet& plain_characters();
  // Empty for a token that no grammar allows, such as a control token.
  static std::string_view bytes(const TokenPipeline& tokenizer, Token token);

  explicit TokenIndex(const TokenPipeline& tokenizer);

  size_t mask_words;
  int longest_token = 0;  // In bytes.
  TokenTrie all;
  // Nearly all tokens are a few plain characters, and most strings take any of those.
  std::vector<Mask> plain;  // By the most characters.
  TokenTrie not_plain;
  TokenTrie after_quote;  // The tokens that have a quote, by what follows their first.
  mutable SharedCache<StringTokens::Key, StringTokens> strings;
};

}  // namespace rushlight::grammar
