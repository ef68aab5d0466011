#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/json.h"

namespace rushlight::grammar {

// A decimal number of 20 digits before the point and 18 after, in units of the last.
using Decimal = __int128;

// The start of a JSON number.
struct NumberText {
  enum class Part : std::uint8_t { kSign, kWhole, kPoint, kFraction, kE, kExponentSign, kExponent };

  // False if the syntax has no place for `byte`, or there are too many digits.
  bool advance(char byte);
  bool is_whole() const { return part == Part::kWhole || part == Part::kFraction || part == Part::kExponent; }

  Decimal magnitude = 0;  // Of the digits that fit.
  Part part = Part::kSign;
  bool negative = false;
  bool negative_exponent = false;
  std::uint8_t whole_digits = 0;
  std::uint8_t fraction_digits = 0;
  std::uint8_t exponent_digits = 0;
  std::int16_t exponent = 0;
};

// A set of numbers. Where it has bounds or a step, they are written as Decimals, with no exponent.
class NumberRule {
 public:
  // Whether `number` is a Decimal exactly. A bound that is not is rounded inwards.
  static bool is_exact(const json::value& number);

  // Written with no point.
  void require_integer();
  void forbid_integer();
  void require_above(const json::value& bound, bool or_equal);
  void require_below(const json::value& bound, bool or_equal);
  void require_multiple(const json::value& step);
  void forbid_multiple(const json::value& step);
  // Keeps to numbers that are still multiples, or still not, once they are read as doubles.
  void keep_within_double_precision();

  bool is_empty() const { return !has_magnitude(low_, high_); }
  bool may_begin_with(const NumberText& text) const;
  bool accepts(const NumberText& text) const;

 private:
  static constexpr Decimal kOne = 1'000'000'000'000'000'000;
  static constexpr Decimal kNoBound = kOne * kOne * 100;

  void require_multiple(Decimal step);
  // It has every number of this sign, or every integer.
  bool is_free(bool negative) const;
  // Whether the steps allow a number in [first, last].
  bool has_magnitude(Decimal first, Decimal last) const;
  // The same within the bounds, for the magnitudes of one sign.
  bool has_signed(bool negative, Decimal first, Decimal last) const;

  Decimal low_ = -kNoBound;
  Decimal high_ = kNoBound;
  Decimal step_ = 1;
  std::vector<Decimal> forbidden_steps_;
  bool integer_ = false;
};

}  // namespace rushlight::grammar
