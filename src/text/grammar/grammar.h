#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace rushlight {

namespace grammar {
struct Rules;
}

// A set of texts that a reply can be held to. It is immutable, cheap to copy and tied to no vocabulary.
// What cannot be enforced, or allows no text at all, is an Error when the grammar is made.
class Grammar {
 public:
  // One value, with no white space around it.
  static Grammar json_schema(const json::value& schema);
  // The whole text must match.
  static Grammar regex(std::string_view pattern);
  static Grammar choices(const std::vector<std::string>& texts);

  bool accepts(std::string_view text) const;

 private:
  friend class TokenMatcher;

  explicit Grammar(grammar::Rules rules);

  std::shared_ptr<const grammar::Rules> rules_;
};

}  // namespace rushlight
