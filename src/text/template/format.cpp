#include "text/template/format.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "text/template/function.h"
#include "text/template/operators.h"
#include "text/template/print.h"

namespace rushlight::jinja {
namespace {

constexpr int kMaxPrecision = 500;
constexpr size_t kStepsPerField = 8;

// How to show one value, in either notation.
struct Field {
  Value fill = " ";
  char align = 0;  // '=' pads between the sign and the digits.
  char sign = 0;
  bool group_thousands = false;
  int width = 0;
  int precision = -1;
  char type = 0;
};

bool is_among(char letter, std::string_view letters) { return letters.find(letter) != letters.npos; }

// Reads a pattern from left to right.
struct Scanner {
  const Text& text;
  size_t at = 0;

  bool done() const { return at == text.size(); }

  // The next byte if it is one of `letters`, else zero.
  char accept(std::string_view letters) {
    spend(1);
    return !done() && is_among(text.bytes()[at], letters) ? text.bytes()[at++] : 0;
  }

  Text until(std::string_view letters) {
    const size_t begin = std::exchange(at, std::min(text.bytes().find_first_of(letters, at), text.size()));
    spend((at - begin) / 4);
    return text.slice(begin, at);
  }

  int number() {
    size_t value = 0;
    while (const char digit = accept("0123456789"))
      value = std::min(value * 10 + (digit - '0'), kMaxTextBytes + 1);
    return static_cast<int>(value);
  }

  void require(bool understood) const {
    if (!understood) fail("the format '{:.80}' is wrong or not supported at offset {}", text.bytes(), at);
  }
};

// `number` has no sign.
std::string digits_of(const Value& number, const Field& field) {
  if (field.precision > kMaxPrecision)
    fail("a precision of {} is more than {}", field.precision, kMaxPrecision);
  if (is_among(field.type, "dxXob")) {
    const std::string digits =
        fmt::format(fmt::runtime(fmt::format("{{:{}}}", field.type)), number.integer());
    return std::string(std::max<int>(field.precision - digits.size(), 0), '0') + digits;
  }
  spend(kStepsPerRounding);
  const int precision = field.precision < 0 ? 6 : field.precision;
  if (field.type == '%') return fmt::format("{:.{}f}%", number.number() * 100, precision);
  if (field.type)
    return fmt::format(fmt::runtime(fmt::format("{{:.{}{}}}", precision, field.type)), number.number());
  if (field.precision >= 0) fail("a precision needs a type, such as 'f'");
  return std::string(to_string(number).bytes());
}

Text format_number(const Value& number, const Field& field) {
  const bool negative = std::signbit(number.number()) && !std::isnan(number.number());
  std::string digits = digits_of(negative ? negate(number) : unary_plus(number), field);
  if (field.group_thousands) {
    for (size_t end = std::min(digits.find_first_not_of("0123456789"), digits.size()); end > 3; end -= 3) {
      digits.insert(end - 3, 1, ',');
    }
  }
  const std::string sign = negative ? "-" : is_among(field.sign, "+ ") ? std::string{field.sign} : "";
  if (field.align != '=')
    return pad(Text(sign + digits), field.width, field.align ? field.align : '>', field.fill.text());
  Text out(sign);
  out.append(pad(Text(digits), field.width - std::ssize(sign), '>', field.fill.text()));
  return out;
}

Text format_string(const Text& text, const Field& field) {
  const size_t end = field.precision < 0 ? text.size() : character_offset(text.bytes(), field.precision);
  return pad(text.slice(0, end), field.width, field.align, field.fill.text());
}

Value convert(const Value& value, char conversion) {
  if (conversion == 's') return to_string(value);
  Text text;
  print_repr(text, value);
  return text;
}

Text format_percent_field(Scanner& scanner, const Value& value) {
  spend(kStepsPerField);
  Field field{.align = '>'};
  bool zeros = false;
  while (const char flag = scanner.accept("-+ 0")) {
    if (flag == '-') field.align = '<';
    if (flag == '0') zeros = true;
    if (flag == '+' || (flag == ' ' && !field.sign)) field.sign = flag;
  }
  field.width = scanner.number();
  if (scanner.accept(".")) field.precision = scanner.number();
  field.type = scanner.accept("srdixXoeEfFgG");
  scanner.require(field.type);
  if (is_among(field.type, "sr")) return format_string(convert(value, field.type).text(), field);
  if (zeros && field.align == '>') {
    field.fill = "0";
    field.align = '=';
  }
  if (!is_among(field.type, "di")) return format_number(value, field);
  field.type = 'd';
  return format_number(truncate(value), field);
}

Text format_with_specification(const Value& value, const Text& specification) {
  spend(kStepsPerField);
  if (specification.size() == 0) return format_string(to_string(value).text(), {.align = '<'});
  Field field;
  Scanner scanner{specification, character_at(specification.bytes(), 0).end};
  const bool has_fill = (field.align = scanner.accept("<>^="));
  if (has_fill) {
    field.fill = specification.slice(0, scanner.at - 1);
  } else {
    scanner.at = 0;
    field.align = scanner.accept("<>^=");
  }
  field.sign = scanner.accept("+- ");
  if (!has_fill && scanner.accept("0")) {
    field.fill = "0";
    if (!field.align && value.is_number()) field.align = '=';
  }
  field.width = scanner.number();
  field.group_thousands = scanner.accept(",");
  if (scanner.accept(".")) field.precision = scanner.number();
  field.type = scanner.accept(value.is_string() ? "s" : field.precision < 0 ? "dxXobeEfFgG%" : "eEfFgG%");
  scanner.require(scanner.done() &&
                  !(field.group_thousands && (field.align == '=' || is_among(field.type, "xXob"))));
  if (!value.is_string()) return format_number(value, field);
  scanner.require(!field.sign && !field.group_thousands && field.align != '=');
  if (!field.align) field.align = '<';
  return format_string(value.text(), field);
}

class BraceFormatter {
 public:
  explicit BraceFormatter(Arguments& arguments)
      : positional_(arguments.take_all_positional()), named_(arguments.take_all_named()) {}

  Text format(const Text& pattern) {
    Text out;
    for (Scanner scanner{pattern};;) {
      out.append(scanner.until("{}"));
      const char brace = scanner.accept("{}");
      if (!brace) return out;
      if (scanner.accept({&brace, 1})) {
        out.append(pattern, scanner.at - 1, scanner.at);
      } else {
        scanner.require(brace == '{');
        out.append(format_field(scanner));
      }
    }
  }

 private:
  Text format_field(Scanner& scanner) {
    descend();
    Value value = argument(scanner.until(".[!:}"));
    while (const char access = scanner.accept(".[")) {
      value = access == '.' ? get_attribute(value, scanner.until(".[!:}"))
                            : get_item(value, path_key(scanner.until("]")));
      scanner.require(access == '.' || scanner.accept("]"));
    }
    if (scanner.accept("!")) {
      const char conversion = scanner.accept("sr");
      scanner.require(conversion);
      value = convert(value, conversion);
    }
    Text specification;
    if (scanner.accept(":")) {
      for (specification.append(scanner.until("{}")); scanner.accept("{");
           specification.append(scanner.until("{}"))) {
        specification.append(format_field(scanner));
      }
    }
    scanner.require(scanner.accept("}"));
    return format_with_specification(value, specification);
  }

  Value argument(Text name) {
    const bool automatic = name.size() == 0;
    const Value key = automatic ? Value(next_automatic_++) : path_key(std::move(name));
    if (key.is_string()) {
      if (const Value* value = named_.find(key)) return *value;
      fail("format() lacks the argument '{}'", key.bytes());
    }
    numbered_ |= !automatic;
    if (numbered_ && next_automatic_ > 0) fail("a format mixes numbered and unnumbered fields");
    if (key.index() >= std::ssize(positional_)) fail("format() lacks argument number {}", key.index());
    return positional_[key.index()];
  }

  Items positional_;
  Dict named_;
  int next_automatic_ = 0;
  bool numbered_ = false;
};

}  // namespace

Text pad(const Text& text, std::int64_t width, char align, const Text& fill) {
  const size_t missing = std::max<std::int64_t>(width - count_characters(text.bytes()), 0);
  const size_t before = align == '>' ? missing : align == '^' ? missing / 2 : 0;
  Text out;
  out.append_copies(fill, before);
  out.append(text);
  out.append_copies(fill, missing - before);
  return out;
}

Value format_percent(const Text& pattern, const Value& values) {
  const Items positional = values.kind() == Kind::kTuple ? values.items() : Items{values};
  size_t used = 0;
  Text out;
  Scanner scanner{pattern};
  for (out.append(scanner.until("%")); scanner.accept("%"); out.append(scanner.until("%"))) {
    if (scanner.accept("%")) {
      out.append(pattern, scanner.at - 1, scanner.at);
    } else if (scanner.accept("(")) {
      const Value key = scanner.until(")");
      scanner.require(scanner.accept(")"));
      const Value* value = values.dict().find(key);
      if (!value) fail("the format's key '{}' is missing", key.bytes());
      out.append(format_percent_field(scanner, *value));
    } else {
      if (used == positional.size()) fail("the format has more fields than its {} values", used);
      out.append(format_percent_field(scanner, positional[used++]));
    }
  }
  // Python takes anything else that has subscripts for a mapping, which need not be used.
  const bool may_be_unused = values.is_dict() || values.is_undefined() || values.kind() == Kind::kList ||
                             values.kind() == Kind::kRange;
  if (used < positional.size() && !may_be_unused)
    fail("the format has {} fields for {} values", used, positional.size());
  return out;
}

Value format_braces(const Value& pattern, Arguments& arguments) {
  return BraceFormatter(arguments).format(pattern.text());
}

}  // namespace rushlight::jinja
