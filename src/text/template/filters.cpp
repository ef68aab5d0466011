// Jinja's filters on single values.

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "text/template/builtins.h"
#include "text/template/format.h"
#include "text/template/numbers.h"
#include "text/template/operators.h"
#include "text/template/print.h"

namespace rushlight::jinja {
namespace {

Value absolute(const Value& self, Arguments&) {
  return std::signbit(self.number()) ? negate(self) : unary_plus(self);
}

Value or_default(const Value& self, Arguments& arguments) {
  const Value fallback = arguments.take("default_value", "");
  const bool also_if_false = arguments.take("boolean", false).truth();
  return self.is_undefined() || (also_if_false && !self.truth()) ? fallback : self;
}

std::optional<Value> as_float(const Value& value) {
  value.require_defined();
  if (value.is_number()) return value.number();
  return value.is_string() ? parse_float(value.bytes()) : std::nullopt;
}

Value to_float(const Value& self, Arguments& arguments) {
  return as_float(self).value_or(arguments.take("default", 0.0));
}

Value to_integer(const Value& self, Arguments& arguments) {
  const Value fallback = arguments.take("default", 0);
  const Value base = arguments.take("base", 10);
  if (self.is_integral()) return self.integer();
  if (self.is_string() && base.is_integral()) {
    if (auto number = parse_integer(self.bytes(), std::clamp<std::int64_t>(base.index(), -1, 100)))
      return *number;
  }
  const std::optional<Value> number = as_float(self);
  return number && std::isfinite(number->number()) ? truncate(*number) : fallback;
}

Value round_number(const Value& self, Arguments& arguments) {
  constexpr std::int64_t kMaxPlaces = 308;
  const std::int64_t places = std::clamp(arguments.take("precision", 0).index(), -kMaxPlaces, kMaxPlaces);
  const Value method = arguments.take("method", "common");
  spend(kStepsPerRounding);
  const double scale = std::pow(10.0, places);
  // Adding zero turns -0.0 into 0.0, as Python's passage through an integer does.
  if (method.bytes() == "ceil") return std::ceil(self.number() * scale) / scale + 0.0;
  if (method.bytes() == "floor") return std::floor(self.number() * scale) / scale + 0.0;
  if (method.bytes() != "common") fail("the method must be common, ceil or floor, not '{}'", method.bytes());
  if (places >= 0)
    return self.is_integral() ? self.integer() : *parse_float(fmt::format("{:.{}f}", self.number(), places));
  const double unit = std::pow(10.0, -places);
  const Value rounded = std::nearbyint(self.number() / unit) * unit;
  return self.is_integral() ? truncate(rounded) : rounded;
}

Value format(const Value& self, Arguments& arguments) {
  const Value values = arguments.has_named() ? arguments.take_all_named()
                                             : Value(arguments.take_all_positional(), Kind::kTuple);
  return format_percent(to_string(self).text(), values);
}

Value indent(const Value& self, Arguments& arguments) {
  const Value width = arguments.take("width", 4);
  const bool indent_first = arguments.take("first", false).truth();
  const bool indent_blank = arguments.take("blank", false).truth();
  const Value margin = width.is_string() ? width : multiply(" ", width);
  const Value lines = call_method(add(self, "\n"), "splitlines");
  Text out;
  for (const Value& line : lines.items()) {
    const bool first = &line == lines.items().data();
    if (!first) out.append("\n");
    if (first ? indent_first : indent_blank || line.truth()) out.append(margin.text());
    out.append(line.text());
  }
  return out;
}

Value replace(const Value& self, Arguments& arguments) {
  const Value old_value = to_string(arguments.take("old"));
  const Value new_value = to_string(arguments.take("new"));
  const Value count = arguments.take("count", Value::none());
  return call_method(to_string(self), "replace", {old_value, new_value, count.is_none() ? -1 : count});
}

Value shorten(const Value& self, Arguments& arguments) {
  const std::int64_t limit = arguments.take("length", 255).index();
  const bool cut_words = arguments.take("killwords", false).truth();
  const Value ending = arguments.take("end", "...");
  const Value given_leeway = arguments.take("leeway", Value::none());
  const std::int64_t leeway = given_leeway.is_none() ? 5 : given_leeway.index();
  const std::int64_t kept = limit - static_cast<std::int64_t>(length(ending));
  if (kept < 0 || leeway < 0) fail("cannot truncate to {} characters with a leeway of {}", limit, leeway);
  if (static_cast<std::int64_t>(length(self)) <= limit + leeway) return self;
  const Value start = self.text().slice(0, character_offset(self.bytes(), kept));
  return add(cut_words ? start : call_method(start, "rsplit", {" ", 1}).items()[0], ending);
}

Value count_words(const Value& self, Arguments&) {
  const Value text = to_string(self);
  size_t words = 0;
  bool in_word = false;
  for (size_t at = 0; at < text.text().size();) {
    const Character character = character_at(text.bytes(), at);
    const bool was_in_word = std::exchange(in_word, character.code == '_' || is_alphanumeric(character.code));
    words += in_word && !was_in_word;
    at = character.end;
  }
  return words;
}

Value center(const Value& self, Arguments& arguments) {
  return call_method(to_string(self), "center", {arguments.take("width", 80)});
}

Value trim(const Value& self, Arguments& arguments) {
  return call_method(to_string(self), "strip", {arguments.take("chars", Value::none())});
}

Value escape(const Value& self, Arguments&) { return escape_html(self); }

constexpr Builtin kFilters[] = {
    {"abs", absolute},
    {"capitalize", [](const Value& self, Arguments&) { return call_method(to_string(self), "capitalize"); }},
    {"center", center},
    {"d", or_default},
    {"default", or_default},
    {"e", escape},
    {"escape", escape},
    {"float", to_float},
    {"format", format},
    {"indent", indent},
    {"int", to_integer},
    {"lower", [](const Value& self, Arguments&) { return call_method(to_string(self), "lower"); }},
    {"replace", replace},
    {"round", round_number},
    {"safe", [](const Value& self, Arguments&) { return to_string(self).as_markup(); }},
    {"string", [](const Value& self, Arguments&) { return to_string(self); }},
    {"title", [](const Value& self, Arguments&) { return title_words(to_string(self).text()); }},
    {"tojson", to_json},
    {"trim", trim},
    {"truncate", shorten},
    {"upper", [](const Value& self, Arguments&) { return call_method(to_string(self), "upper"); }},
    {"wordcount", count_words},
};

}  // namespace

const Builtin* find_filter(std::string_view name) {
  const Builtin* filter = find_builtin(kFilters, name);
  return filter ? filter : find_sequence_filter(name);
}

}  // namespace rushlight::jinja
