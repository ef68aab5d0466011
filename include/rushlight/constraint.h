#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rushlight/tokenizer.h"
#include "rushlight/types.h"

namespace rushlight {

class Grammar;
class TokenMatcher;

// Where one text stands in a constraint, for a decoding loop of your own. Whatever it allows can be continued
// to a whole text. It allows no control token: end the text yourself once it is complete. One thread uses it
// at a time, and a copy goes its own way.
class Matcher {
 public:
  Matcher(const Matcher& other);
  Matcher& operator=(const Matcher& other);
  ~Matcher();

  size_t bitmask_words() const;
  // The tokens that may come next. Token i is bit i % 32 of word i / 32. Words past `bitmask_words()` are
  // cleared.
  void fill_bitmask(std::span<std::uint32_t> bitmask) const;
  // Fails, and stays where it was, if the token may not come next.
  void advance(Token token);
  bool is_complete() const;

 private:
  friend class Constraint;

  explicit Matcher(TokenMatcher matcher);

  std::unique_ptr<TokenMatcher> matcher_;
};

// A set of texts, as the options `json_schema`, `regex` and `choices` define them. Making one fails, naming
// the cause, if it cannot be enforced. Cheap to copy, and safe to share between threads.
class Constraint {
 public:
  static Constraint json_schema(const Json& schema);
  // The whole text must match.
  static Constraint regex(std::string_view pattern);
  static Constraint choices(const std::vector<std::string>& texts);

  bool accepts(std::string_view text) const;
  // At the start of a text, which is what `tokenizer.decode` makes of the tokens.
  Matcher matcher(const Tokenizer& tokenizer) const;

 private:
  explicit Constraint(Grammar grammar);

  std::shared_ptr<const Grammar> grammar_;
};

}  // namespace rushlight
