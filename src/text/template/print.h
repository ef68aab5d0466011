#pragma once

#include "text/template/value.h"

// Values as text. The quotes, commas and brackets around a caller's string are the template's;
// an escape that stands for a caller's character is the caller's.
namespace rushlight::jinja {

// Python's str() and repr().
void print(Text& out, const Value& value);
void print_repr(Text& out, const Value& value);
Value to_string(const Value& value);

Value escape_html(const Value& value);

// Python's json.dumps, behind the signature that `transformers` gives its `tojson` filter.
Value to_json(const Value& value, Arguments& arguments);

}  // namespace rushlight::jinja
