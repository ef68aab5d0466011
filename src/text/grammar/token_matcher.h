#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "rushlight/types.h"
#include "text/grammar/grammar.h"

namespace rushlight {

class TokenPipeline;

// Where one reply stands in a grammar. Whatever it allows can be continued to a whole text. It knows
// nothing of end-of-turn tokens. One thread uses it at a time; a copy is cheap and goes its own way,
// which is how to look ahead over drafts.
class TokenMatcher {
 public:
  // What a space at the start of the first token means.
  enum class LeadingSpace {
    kText,     // It is part of the text, as in TokenPipeline::piece.
    kDropped,  // It is left out if the tokenizer's `decode` would leave it out.
  };

  TokenMatcher(const Grammar& grammar, std::shared_ptr<const TokenPipeline> tokenizer,
               LeadingSpace leading_space = LeadingSpace::kText);
  TokenMatcher(const TokenMatcher& other);
  TokenMatcher(TokenMatcher&& other) noexcept;
  TokenMatcher& operator=(const TokenMatcher& other);
  TokenMatcher& operator=(TokenMatcher&& other) noexcept;
  ~TokenMatcher();

  // Token i is bit i % 32 of word i / 32. `mask` has at least `mask_words()`; any further are cleared.
  size_t mask_words() const;
  void fill_mask(std::span<std::uint32_t> mask) const;
  // False for an id outside the vocabulary.
  bool allows(Token token) const;
  // Fails, and stays where it was, if the token is not allowed.
  void advance(Token token);
  // Any bytes, whatever tokens spell them. False, and it stays where it was, if they are not allowed.
  bool advance_bytes(std::string_view bytes);

  // The text so far is a whole one.
  bool is_complete() const;
  // It is whole, and nothing may follow.
  bool is_finished() const;
  // The text that must come next, as at most `limit` tokens, each the longest that fits. All are
  // allowed in turn, but a model may spell the same text otherwise, so they are drafts.
  std::vector<Token> forced_tokens(size_t limit) const;

 private:
  struct Cursor;

  std::unique_ptr<Cursor> cursor_;
};

}  // namespace rushlight
