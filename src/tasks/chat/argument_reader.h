#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/chat/syntax.h"
#include "text/grammar/token_matcher.h"

namespace rushlight::chat {

// Turns one call's arguments into JSON as they are written, and has the tool's schema judge that JSON. So
// every syntax is held to all of a schema, and it is the schema that makes 00501 a string and 30 a number.
// Once it has refused something, a reader is of no more use.
class ArgumentReader {
 public:
  // `schema` has taken the opening brace.
  ArgumentReader(const ArgumentSyntax& syntax, TokenMatcher schema);

  // The patterns that mean something here. Whatever matches none of them comes a byte at a time.
  std::vector<std::string_view> markers() const;
  bool take_marker(std::string_view marker);
  bool take_byte(char byte);

  // The JSON that has become certain since the last call.
  std::string take_json();
  bool is_complete() const { return reading_.schema.is_complete(); }

  // Text with none of these bytes would go to `schema()` as it is. Empty where that holds for no text.
  std::string_view special_bytes() const;
  const TokenMatcher& schema() const { return reading_.schema; }
  bool in_json() const { return place_ == Place::kJson; }
  bool between_tags() const { return place_ == Place::kBetweenTags; }

 private:
  enum class Place {
    kJson,
    kStructure,  // This and the next three are for bare keys.
    kBeforeKey,
    kBareKey,
    kQuoted,
    kBetweenTags,
    kKey,
    kRawValue,
    kJsonValue,
  };

  struct Reading {
    TokenMatcher schema;
    std::string json;

    bool add(std::string_view text);
    bool add_escaped(char byte);
    bool allows(std::string_view text) const { return TokenMatcher(schema).advance_bytes(text); }
  };

  bool add_structure(Reading& reading, char byte);
  bool take_structure(char byte);
  void open_value();
  bool take_raw_value(char byte);
  bool close_value();

  const ArgumentSyntax* syntax_;
  Place place_;
  Reading reading_;
  std::optional<Reading> rival_;  // A raw value as JSON, for as long as it might be a string or not.
  bool has_key_ = false;

  std::string nesting_ = "{";
  bool in_string_ = false;
  bool escaped_ = false;
  std::string_view word_;  // What is still to come of True, False or None.
};

}  // namespace rushlight::chat
