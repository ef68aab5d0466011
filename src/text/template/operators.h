#pragma once

#include "text/template/value.h"

// Python's operators. Integer arithmetic that leaves 128 bits is an error.
namespace rushlight::jinja {

Value negate(const Value& value);
Value unary_plus(const Value& value);
// Python's int() of a number.
Value truncate(const Value& number);

Value add(const Value& left, const Value& right);
Value subtract(const Value& left, const Value& right);
Value multiply(const Value& left, const Value& right);
Value divide(const Value& left, const Value& right);
Value floor_divide(const Value& left, const Value& right);
Value modulo(const Value& left, const Value& right);
Value power(const Value& left, const Value& right);
Value concatenate(const Value& left, const Value& right);

bool contains(const Value& container, const Value& item);

// `owner.name` prefers a method and `owner[key]` an item; each falls back on the other, then on undefined.
Value get_attribute(const Value& owner, const Value& name);
Value get_item(const Value& owner, const Value& key);
// A bound that was left out is none.
Value get_slice(const Value& owner, const Value& start, const Value& stop, const Value& step);

// One part of a path such as "tool_calls.0.id": an index if it is all digits, else a name.
Value path_key(Text part);

}  // namespace rushlight::jinja
