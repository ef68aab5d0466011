#include "text/template/operators.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "text/template/builtins.h"
#include "text/template/format.h"
#include "text/template/print.h"

namespace rushlight::jinja {
namespace {

// fmod takes time in proportion to the difference of the exponents.
constexpr size_t kStepsPerFloatDivision = 50;

[[noreturn]] void fail_overflow() { fail("an integer needs more than 128 bits"); }

bool both_integral(const Value& left, const Value& right) {
  return left.is_integral() && right.is_integral();
}

bool is_list_or_tuple(const Value& value) {
  return value.kind() == Kind::kList || value.kind() == Kind::kTuple;
}

void require_numbers(const Value& left, std::string_view symbol, const Value& right) {
  if (left.is_number() && right.is_number()) return;
  left.require_defined();
  right.require_defined();
  fail("cannot compute {} {} {}", left.type_name(), symbol, right.type_name());
}

void require_divisible(const Value& left, std::string_view symbol, const Value& right) {
  require_numbers(left, symbol, right);
  if (!right.truth()) fail("division by zero");
}

// The quotient rounds down, and the remainder has the divisor's sign.
std::pair<Value, Value> divide_with_remainder(const Value& left, const Value& right) {
  if (both_integral(left, right)) {
    const Integer divisor = right.integer();
    if (divisor == -1) return {negate(left), 0};
    const Integer remainder = left.integer() % divisor;
    const bool adjust = remainder != 0 && (remainder < 0) != (divisor < 0);
    return {left.integer() / divisor - adjust, adjust ? remainder + divisor : remainder};
  }
  spend(kStepsPerFloatDivision);
  const double divisor = right.number();
  const double remainder = std::fmod(left.number(), divisor);
  const bool adjust = remainder != 0 && (remainder < 0) != (divisor < 0);
  const double quotient = std::ceil((left.number() - remainder) / divisor - adjust - 0.5);
  return {std::copysign(quotient, left.number() / divisor),
          std::copysign(adjust ? remainder + divisor : remainder, divisor)};
}

Value repeat(const Value& sequence, std::int64_t count) {
  if (sequence.is_string()) {
    Text text;
    text.append_copies(sequence.text(), std::max<std::int64_t>(count, 0));
    return text;
  }
  Items items;
  for (std::int64_t i = 0; i < count && sequence.truth(); ++i) {
    items.insert(items.end(), sequence.items().begin(), sequence.items().end());
  }
  return {std::move(items), sequence.kind()};
}

bool has_positions(const Value& value) {
  return value.is_string() || is_list_or_tuple(value) || value.kind() == Kind::kRange;
}

Text characters(const Text& text, size_t first, size_t count) {
  const size_t begin = character_offset(text.bytes(), first);
  return text.slice(begin, begin + character_offset(text.bytes().substr(begin), count));
}

std::optional<Value> find_item(const Value& owner, const Value& key) {
  if (owner.is_dict()) {
    const Value* value = is_hashable(key) ? owner.dict().find(key) : nullptr;
    return value ? std::optional(*value) : std::nullopt;
  }
  if (!has_positions(owner) || !key.is_integral()) return std::nullopt;
  const auto size = static_cast<std::int64_t>(length(owner));
  const std::int64_t index = key.index() < 0 ? key.index() + size : key.index();
  if (index < 0 || index >= size) return std::nullopt;
  return owner.is_string() ? Value(characters(owner.text(), index, 1)) : owner.items()[index];
}

std::optional<Value> find_attribute(const Value& owner, const Value& name) {
  return owner.object() ? owner.object()->attribute(name) : find_method(owner, name);
}

}  // namespace

Value negate(const Value& value) { return value.is_integral() ? subtract(0, value) : Value(-value.number()); }

Value unary_plus(const Value& value) {
  return value.is_integral() ? Value(value.integer()) : Value(value.number());
}

Value truncate(const Value& number) {
  if (number.is_integral()) return number.integer();
  if (!(std::abs(number.number()) < 0x1p127)) fail_overflow();
  return static_cast<Integer>(number.number());
}

Value add(const Value& left, const Value& right) {
  if (left.is_string() && right.is_string()) {
    if (!left.is_markup() && !right.is_markup()) return concatenate(left, right);
    return concatenate(escape_html(left), escape_html(right)).as_markup();
  }
  if (is_list_or_tuple(left) && left.kind() == right.kind()) {
    Items items;
    items.reserve(length(left) + length(right));
    for (const Value* part : {&left, &right})
      items.insert(items.end(), part->items().begin(), part->items().end());
    return {std::move(items), left.kind()};
  }
  require_numbers(left, "+", right);
  if (!both_integral(left, right)) return left.number() + right.number();
  Integer sum = 0;
  if (__builtin_add_overflow(left.integer(), right.integer(), &sum)) fail_overflow();
  return sum;
}

Value subtract(const Value& left, const Value& right) {
  require_numbers(left, "-", right);
  if (!both_integral(left, right)) return left.number() - right.number();
  Integer difference = 0;
  if (__builtin_sub_overflow(left.integer(), right.integer(), &difference)) fail_overflow();
  return difference;
}

Value multiply(const Value& left, const Value& right) {
  if ((left.is_string() || is_list_or_tuple(left)) && right.is_integral()) return repeat(left, right.index());
  if ((right.is_string() || is_list_or_tuple(right)) && left.is_integral())
    return repeat(right, left.index());
  require_numbers(left, "*", right);
  if (!both_integral(left, right)) return left.number() * right.number();
  Integer product = 0;
  if (__builtin_mul_overflow(left.integer(), right.integer(), &product)) fail_overflow();
  return product;
}

Value divide(const Value& left, const Value& right) {
  require_divisible(left, "/", right);
  return left.number() / right.number();
}

Value floor_divide(const Value& left, const Value& right) {
  require_divisible(left, "//", right);
  return divide_with_remainder(left, right).first;
}

Value modulo(const Value& left, const Value& right) {
  if (left.is_string()) return format_percent(left.text(), right);
  require_divisible(left, "%", right);
  return divide_with_remainder(left, right).second;
}

Value power(const Value& left, const Value& right) {
  require_numbers(left, "**", right);
  if (!both_integral(left, right) || right.integer() < 0) {
    const double result = std::pow(left.number(), right.number());
    if (!std::isfinite(result)) fail("{} ** {} is not a finite real number", left.number(), right.number());
    return result;
  }
  Value result = 1;
  Value square = left;
  for (Integer exponent = right.integer(); exponent > 0; exponent /= 2) {
    spend(2);
    if (exponent % 2) result = multiply(result, square);
    if (exponent > 1) square = multiply(square, square);
  }
  return result;
}

Value concatenate(const Value& left, const Value& right) {
  Text text;
  print(text, left);
  print(text, right);
  return text;
}

bool contains(const Value& container, const Value& item) {
  if (container.is_string()) return find_first(container.bytes(), item.bytes()) != std::string_view::npos;
  if (container.is_dict()) return container.dict().find(item);
  for (Cursor cursor(container); const auto candidate = cursor.next();) {
    if (equal(*candidate, item)) return true;
  }
  return false;
}

Value get_attribute(const Value& owner, const Value& name) {
  owner.require_defined();
  if (auto attribute = find_attribute(owner, name)) return std::move(*attribute);
  if (auto item = find_item(owner, name)) return std::move(*item);
  return Value::missing(name);
}

Value get_item(const Value& owner, const Value& key) {
  owner.require_defined();
  if (auto item = find_item(owner, key)) return std::move(*item);
  return key.is_string() ? find_attribute(owner, key).value_or(Value::missing(key)) : Value();
}

Value get_slice(const Value& owner, const Value& start, const Value& stop, const Value& step) {
  if (!has_positions(owner)) owner.fail_type("a string or a list to slice");
  const auto size = static_cast<std::int64_t>(length(owner));
  const std::int64_t stride = step.is_none() ? 1 : step.index();
  if (stride == 0) fail("a slice's step is zero");
  const std::int64_t lowest = stride < 0 ? -1 : 0;
  const std::int64_t highest = lowest + size;
  const auto bound = [&](const Value& given, std::int64_t fallback) {
    if (given.is_none()) return fallback;
    return std::clamp(given.index() < 0 ? given.index() + size : given.index(), lowest, highest);
  };
  const std::int64_t begin = bound(start, stride < 0 ? highest : lowest);
  const std::int64_t end = bound(stop, stride < 0 ? lowest : highest);
  if (owner.is_string() && stride == 1) return characters(owner.text(), begin, std::max(end, begin) - begin);

  const Value source = owner.is_string() ? collect(owner) : owner;
  Items items;
  for (std::int64_t at = begin; stride < 0 ? at > end : at < end; at += stride)
    items.push_back(source.items()[at]);
  if (owner.is_string()) return join(Text(), std::move(items));
  return {std::move(items), owner.kind() == Kind::kTuple ? Kind::kTuple : Kind::kList};
}

Value path_key(Text part) {
  std::uint64_t index = 0;
  const std::string_view bytes = part.bytes();
  const auto [end, error] = std::from_chars(bytes.data(), bytes.data() + bytes.size(), index);
  return error == std::errc() && end == bytes.data() + bytes.size() ? Value(index) : Value(std::move(part));
}

}  // namespace rushlight::jinja
