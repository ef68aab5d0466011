#include "text/grammar/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/error.h"

namespace rushlight::grammar {
namespace {

using Part = NumberText::Part;

constexpr int kWholeDigits = 20;
constexpr int kFractionDigits = 18;
// For a number with no bounds: it must end somewhere, and be finite as a double.
constexpr int kMaxWholeDigits = 64;
constexpr int kMaxFractionDigits = 32;
constexpr int kMaxExponent = 308;
constexpr double kLastExactInteger = 0x1p53;

constexpr auto kPowers = [] {
  std::array<Decimal, kWholeDigits + kFractionDigits + 1> powers{1};
  for (size_t at = 1; at < powers.size(); ++at) powers[at] = powers[at - 1] * 10;
  return powers;
}();
constexpr Decimal kUnit = kPowers[kFractionDigits];
constexpr Decimal kLargest = kPowers.back() - 1;

// The Decimals on either side of a number, which are equal if it is one.
struct Neighbours {
  Decimal below;
  Decimal above;

  Neighbours operator-() const { return {-above, -below}; }
};

// A double stands for its shortest spelling, which is what the schema's author wrote.
Neighbours neighbours(double number) {
  if (std::signbit(number)) return -neighbours(-number);
  if (number >= 1e20) return {kLargest, kLargest + 1};
  if (number >= kLastExactInteger) {
    return {static_cast<Decimal>(number) * kUnit, static_cast<Decimal>(number) * kUnit};
  }
  std::array<char, 400> buffer{};
  const char* end = std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::fixed).ptr;
  NumberText text;
  bool exact = true;
  for (const char* digit = buffer.data(); digit != end && exact; ++digit) {
    exact = text.advance(*digit) && text.fraction_digits <= kFractionDigits;
  }
  return {text.magnitude, text.magnitude + !exact};
}

Neighbours neighbours(const json::value& number) {
  if (number.is_double()) return neighbours(number.get_double());
  const Decimal value =
      (number.is_int64() ? Decimal{number.get_int64()} : Decimal{number.get_uint64()}) * kUnit;
  return {value, value};
}

// The least Decimal past a bound. It is still past it when read as a double.
Decimal least_above(Neighbours bound, double approximately, bool or_equal) {
  if (or_equal || bound.below != bound.above) return bound.above;
  if (std::abs(approximately) >= kLastExactInteger) return bound.above + kUnit;
  return neighbours(std::nextafter(approximately, HUGE_VAL)).above;
}

Decimal exact_step(const json::value& step) {
  const auto [below, above] = neighbours(step);
  if (above <= 0) fail("it must be above 0");
  if (below != above) {
    fail("it must have at most {} digits before the point and {} after", kWholeDigits, kFractionDigits);
  }
  return above;
}

}  // namespace

bool NumberText::advance(char byte) {
  if (byte >= '0' && byte <= '9') {
    const int digit = byte - '0';
    if (part <= Part::kWhole) {
      if (part == Part::kWhole && magnitude == 0) return false;
      part = Part::kWhole;
      if (whole_digits < kWholeDigits) magnitude = magnitude * 10 + digit * kUnit;
      return ++whole_digits <= kMaxWholeDigits;
    }
    if (part <= Part::kFraction) {
      part = Part::kFraction;
      if (++fraction_digits <= kFractionDigits) {
        magnitude += digit * kPowers[kFractionDigits - fraction_digits];
      }
      return fraction_digits <= kMaxFractionDigits;
    }
    part = Part::kExponent;
    exponent = exponent * 10 + digit;
    return ++exponent_digits <= 3 && exponent + (negative_exponent ? 0 : whole_digits) <= kMaxExponent;
  }
  if (byte == '-' && part == Part::kSign) return !std::exchange(negative, true);
  if (byte == '.' && part == Part::kWhole) {
    part = Part::kPoint;
  } else if ((byte == 'e' || byte == 'E') && (part == Part::kWhole || part == Part::kFraction)) {
    part = Part::kE;
  } else if ((byte == '-' || byte == '+') && part == Part::kE) {
    part = Part::kExponentSign;
    negative_exponent = byte == '-';
  } else {
    return false;
  }
  return true;
}

bool NumberRule::is_exact(const json::value& number) {
  const auto [below, above] = neighbours(number);
  return below == above;
}

void NumberRule::require_integer() {
  integer_ = true;
  require_multiple(kOne);
}

void NumberRule::forbid_integer() { forbidden_steps_.push_back(kOne); }

void NumberRule::require_above(const json::value& bound, bool or_equal) {
  low_ = std::max({low_, -kLargest, least_above(neighbours(bound), bound.to_number<double>(), or_equal)});
}

void NumberRule::require_below(const json::value& bound, bool or_equal) {
  high_ = std::min({high_, kLargest, -least_above(-neighbours(bound), -bound.to_number<double>(), or_equal)});
}

void NumberRule::require_multiple(const json::value& step) { require_multiple(exact_step(step)); }

void NumberRule::require_multiple(Decimal step) {
  Decimal divisor = step_;
  for (Decimal rest = step; rest != 0;) divisor = std::exchange(rest, divisor % rest);
  // Of a step too large to hold, only zero is a multiple.
  step_ = step_ / divisor > kLargest / step ? kNoBound : step_ / divisor * step;
}

void NumberRule::forbid_multiple(const json::value& step) { forbidden_steps_.push_back(exact_step(step)); }

void NumberRule::keep_within_double_precision() {
  if (integer_ || (step_ == 1 && forbidden_steps_.empty()) || low_ == high_) return;
  if (step_ == 1) step_ = kOne / 1'000'000;
  // A double holds 15 digits, from the last that the step changes.
  int last_digit = 0;
  while (last_digit < kFractionDigits && step_ % kPowers[last_digit + 1] == 0) ++last_digit;
  const Decimal limit = kPowers[last_digit + 15];
  low_ = std::max(low_, -limit);
  high_ = std::min(high_, limit);
}

bool NumberRule::is_free(bool negative) const {
  return step_ == (integer_ ? kOne : 1) && forbidden_steps_.empty() &&
         (negative ? low_ == -kNoBound && high_ >= 0 : high_ == kNoBound && low_ <= 0);
}

bool NumberRule::has_magnitude(Decimal first, Decimal last) const {
  first = std::max(first, -kLargest);
  last = std::min(last, kLargest);
  if (first > last) return false;
  if (forbidden_steps_.empty() && (step_ == 1 || (first >= 0 && last - first >= step_ - 1))) return true;
  const auto is_forbidden = [&](Decimal number) {
    return std::ranges::any_of(forbidden_steps_, [&](Decimal step) { return number % step == 0; });
  };
  if (is_forbidden(step_)) return false;
  // Division rounds towards zero.
  const Decimal most = last / step_ - (last % step_ < 0);
  for (Decimal count = first / step_ + (first % step_ > 0); count <= most; ++count) {
    if (!is_forbidden(count * step_)) return true;
  }
  return false;
}

bool NumberRule::has_signed(bool negative, Decimal first, Decimal last) const {
  return has_magnitude(std::max(first, negative ? -high_ : low_), std::min(last, negative ? -low_ : high_));
}

bool NumberRule::may_begin_with(const NumberText& text) const {
  if ((integer_ && text.part > Part::kWhole) || (text.negative && low_ >= 0)) return false;
  if (is_free(text.negative)) return true;
  if (text.part > Part::kFraction || text.whole_digits > kWholeDigits ||
      text.fraction_digits > kFractionDigits) {
    return false;
  }
  if (text.part == Part::kSign) return has_signed(text.negative, 0, kLargest);
  // A double this large has no fraction, and rounding to one could cross a bound.
  if (text.part == Part::kPoint && text.magnitude >= static_cast<Decimal>(kLastExactInteger) * kUnit) {
    return false;
  }
  const Decimal first = text.magnitude;
  const Decimal width = kPowers[kFractionDigits - text.fraction_digits];
  const int more_digits = text.part == Part::kWhole && first > 0 ? kWholeDigits - text.whole_digits : 0;
  const Decimal bound = text.negative ? -low_ : high_;
  for (int digits = 0; digits <= more_digits && first * kPowers[digits] <= bound; ++digits) {
    if (has_signed(text.negative, first * kPowers[digits], (first + width) * kPowers[digits] - 1)) {
      return true;
    }
  }
  return false;
}

bool NumberRule::accepts(const NumberText& text) const {
  return text.is_whole() &&
         (is_free(text.negative) || has_signed(text.negative, text.magnitude, text.magnitude));
}

}  // namespace rushlight::grammar
