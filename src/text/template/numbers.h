#pragma once

#include <optional>
#include <string_view>

#include "text/template/value.h"

namespace rushlight::jinja {

// Python's int(text, base) and float(text), for ASCII digits. Base 0 follows the prefix, as a literal does.
std::optional<Value> parse_integer(std::string_view text, int base);
std::optional<Value> parse_float(std::string_view text);

}  // namespace rushlight::jinja
