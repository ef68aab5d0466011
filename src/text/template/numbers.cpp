#include "text/template/numbers.h"

#include <charconv>
#include <cmath>

#include "text/template/operators.h"

namespace rushlight::jinja {
namespace {

constexpr int kMaxBase = 36;

// kMaxBase for a character that is no digit in any base.
int digit_value(char letter) {
  if (letter >= '0' && letter <= '9') return letter - '0';
  const int lower = letter | 0x20;
  return lower >= 'a' && lower <= 'z' ? lower - 'a' + 10 : kMaxBase;
}

struct Numeral {
  bool negative = false;
  std::string digits;
};

// Drops the surrounding space, the sign, and the underscores that stand between digits of `base`.
Numeral clean(std::string_view text, int base) {
  text.remove_prefix(skip_space(text));
  text = text.substr(0, trailing_space(text));
  Numeral numeral{.negative = text.starts_with('-')};
  if (numeral.negative || text.starts_with('+')) text.remove_prefix(1);
  spend(text.size());
  for (size_t at = 0; at < text.size(); ++at) {
    const bool separates = text[at] == '_' && at > 0 && at + 1 < text.size() &&
                           digit_value(text[at - 1]) < base && digit_value(text[at + 1]) < base;
    if (!separates) numeral.digits += text[at];
  }
  return numeral;
}

int base_of_prefix(std::string_view digits) {
  if (digits.size() < 2 || digits[0] != '0') return 0;
  const int letter = digits[1] | 0x20;
  return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 0;
}

}  // namespace

std::optional<Value> parse_integer(std::string_view text, int base) {
  auto [negative, digits] = clean(text, kMaxBase);
  if (const int named = base_of_prefix(digits); named && (base == 0 || base == named)) {
    base = named;
    digits.erase(0, 2);
  }
  if (base == 0) base = 10;
  if (digits.empty() || base < 2 || base > kMaxBase) return std::nullopt;
  for (const char digit : digits) {
    if (digit_value(digit) >= base) return std::nullopt;
  }
  Value number = 0;
  for (const char digit : digits) number = add(multiply(number, base), digit_value(digit));
  return negative ? negate(number) : number;
}

std::optional<Value> parse_float(std::string_view text) {
  const auto [negative, digits] = clean(text, 10);
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc::invalid_argument || end != digits.data() + digits.size() || digits[0] == '-')
    return std::nullopt;
  if (error == std::errc::result_out_of_range) number = digits.find('-') == digits.npos ? HUGE_VAL : 0;
  return negative ? -number : number;
}

}  // namespace rushlight::jinja
