#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace rushlight {

namespace grammar {
struct Part;
}

// How a value is written.
enum class ValueStyle {
  kJson,
  kGemma,  // {city:<|"|>Oslo<|"|>,days:[1,2]}: bare keys, a marker for a quote, no escapes and no spaces.
};

// A set of texts that a reply can be held to. It is immutable, cheap to copy and tied to no vocabulary.
// What cannot be enforced, or allows no text at all, is an Error when the grammar is made. Equal
// grammars share their compiled form, so making one again for each request costs little.
class Grammar {
 public:
  // One value, with no white space around it.
  static Grammar json_schema(const json::value& schema, ValueStyle style = ValueStyle::kJson);
  // The same for `schema`, a reference to a value inside `root`, against which its $refs are resolved.
  static Grammar json_schema(const json::value& root, const json::value& schema,
                             ValueStyle style = ValueStyle::kJson);
  // The strings that such a schema allows, with no quotes or escapes, then `delimiter` as in `text_until`.
  // Empty if it allows no string.
  static std::optional<Grammar> raw_string(const json::value& root, const json::value& schema,
                                           std::string_view delimiter);
  // Its values that are not strings, as JSON. Empty if it allows none.
  static std::optional<Grammar> non_string(const json::value& root, const json::value& schema);
  static Grammar json_object(ValueStyle style = ValueStyle::kJson);
  // The whole text must match.
  static Grammar regex(std::string_view pattern);
  static Grammar choices(const std::vector<std::string>& texts);

  // `text` may be empty.
  static Grammar literal(std::string_view text);
  // The vocabulary's added or control token of this spelling, or else the spelling's bytes. A control
  // token is allowed nowhere but here and as a delimiter.
  static Grammar marker(std::string_view spelling);
  // Any text up to and including the first `delimiter`, which is the control token if there is one of
  // that spelling.
  static Grammar text_until(std::string_view delimiter);
  static Grammar sequence(const std::vector<Grammar>& parts);
  static Grammar alternatives(const std::vector<Grammar>& parts);
  // Without `max`, any number of times from `min`.
  static Grammar repeat(const Grammar& part, int min, std::optional<int> max = std::nullopt);

  // Markers are read as their spellings.
  bool accepts(std::string_view text) const;

 private:
  friend class TokenMatcher;

  explicit Grammar(std::shared_ptr<const grammar::Part> part) : part_(std::move(part)) {}

  std::shared_ptr<const grammar::Part> part_;
};

}  // namespace rushlight
