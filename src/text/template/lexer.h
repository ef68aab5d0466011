#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/template/value.h"

namespace rushlight::jinja {

struct Lexeme {
  enum Kind { kText, kPrintBegin, kPrintEnd, kTagBegin, kTagEnd, kName, kString, kNumber, kSymbol, kEnd };

  Kind kind;
  std::string_view spelling;  // Within the source.
  Value value;                // Of text, a name, a string or a number.
};

// With every line ending as "\n", and without a byte-order mark or the last line's ending.
std::string normalize_source(std::string_view source);

// Drops comments, and white space as `trim_blocks`, `lstrip_blocks` and the signs in tags ask.
// After a failure, `position` is the offset of the cause.
std::vector<Lexeme> lex(std::string_view source, size_t& position);

}  // namespace rushlight::jinja
