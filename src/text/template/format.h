#pragma once

#include "text/template/value.h"

namespace rushlight::jinja {

// Python's `pattern % values`.
Value format_percent(const Text& pattern, const Value& values);
// Python's `pattern.format(...)`.
Value format_braces(const Value& pattern, Arguments& arguments);

// `text` between copies of `fill`, `width` characters in all. `align` is '<', '>' or '^'.
Text pad(const Text& text, std::int64_t width, char align, const Text& fill);

}  // namespace rushlight::jinja
