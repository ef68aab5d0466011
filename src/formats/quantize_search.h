#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>

// The search for the evenly spaced levels that lie nearest to a group of weights. Four groups are searched at
// once, one in each lane of a vector that every CPU has, so no sum crosses lanes and all machines round
// alike.
namespace rushlight::search {

constexpr int kLanes = 4;
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));
using IntegerLanes = int __attribute__((vector_size(kLanes * sizeof(int))));

// These two give `limit` for a NaN.
inline Lanes at_least(Lanes value, Lanes limit) { return value > limit ? value : limit; }
inline Lanes at_most(Lanes value, Lanes limit) { return value < limit ? value : limit; }
inline Lanes magnitude(Lanes value) { return at_least(value, -value); }
inline Lanes divide_or_zero(Lanes value, Lanes divisor) {
  return magnitude(divisor) < 0x1p-100F ? Lanes{} : value / divisor;
}

inline Lanes rounded(Lanes value) { return value + 0x1.8p23F - 0x1.8p23F; }
inline Lanes clamped(Lanes value, float lowest, float highest) {
  return at_most(at_least(value, Lanes{} + lowest), Lanes{} + highest);
}

// The levels step * code - minimum.
struct Grid {
  Lanes step{};
  Lanes minimum{};
};

// In each lane, the offer with the least error. The first is always taken, so that a NaN is not lost.
class Best {
 public:
  void offer(const Grid& grid, Lanes error) {
    const auto worse = error >= error_;
    grid_ = {worse ? grid_.step : grid.step, worse ? grid_.minimum : grid.minimum};
    error_ = worse ? error_ : error;
  }
  const Grid& grid() const { return grid_; }

 private:
  Grid grid_;
  Lanes error_ = Lanes{} + std::numeric_limits<float>::quiet_NaN();
};

// Up to four groups of `Size` weights, to be given codes of `Bits` bits. Without `HasMinimum`, the codes
// are signed and the minimum is zero.
template <int Size, int Bits, bool HasMinimum>
class Groups {
 public:
  // Takes as many groups from the front of `values` as fit.
  explicit Groups(std::span<const float> values) : count_(std::min<int>(kLanes, values.size() / Size)) {
    const auto group = [&](int lane) { return &values[std::min(lane, count_ - 1) * Size]; };
    Lanes mean_magnitude{};
    for (int index = 0; index < Size; ++index) {
      values_[index] = Lanes{group(0)[index], group(1)[index], group(2)[index], group(3)[index]};
      mean_magnitude += magnitude(values_[index]) / Size;
      low_ = at_most(low_, values_[index]);
      high_ = at_least(high_, values_[index]);
    }
    // Large weights tend to meet large activations, so their errors count for more.
    const Lanes inverse = divide_or_zero(Lanes{} + 1, mean_magnitude);
    for (int index = 0; index < Size; ++index) {
      importance_[index] = 1 + magnitude(values_[index]) * inverse;
      importance_sum_ += importance_[index];
      value_sum_ += importance_[index] * values_[index];
    }
  }

  int count() const { return count_; }

  // Rounds to several grids that about span the group, and fits each set of codes by least squares.
  Grid search() const {
    Best best;
    const auto fit_from = [&](const Grid& start) {
      const Sums sums = sums_on(start);
      const Grid fitted = fit(sums);
      best.offer(fitted, error(fitted, sums));
    };
    if constexpr (HasMinimum) {
      constexpr float kOverhangs[] = {-0.3F, 0.1F, 0.5F};  // Steps by which an extreme lies beyond the grid.
      for (const float below : kOverhangs) {
        for (const float above : kOverhangs) {
          const Lanes step = (high_ - low_) / (kHighest + below + above);
          fit_from({step, -low_ - below * step});
        }
      }
      fit_from(best.grid());
    } else {
      const Lanes extreme = high_ > -low_ ? high_ : low_;
      for (int trial = -2; trial < 10; ++trial) fit_from({extreme / (kLowest + 0.3F * trial)});
    }
    return best.grid();
  }

  // The squared error of rounding to `grid`, less a term that is the same for all grids.
  Lanes error(const Grid& grid) const { return error(grid, sums_on(grid)); }

  // Group after group, counted from the lowest code.
  void write_codes(const Grid& grid, std::uint8_t* codes) const {
    for_each_code(grid, [&](int index, Lanes code) {
      const auto counted = __builtin_convertvector(clamped(code, kLowest, kHighest) - kLowest, IntegerLanes);
      for (int lane = 0; lane < kLanes; ++lane) codes[lane * Size + index] = counted[lane];
    });
  }

 private:
  static constexpr float kLowest = HasMinimum ? 0 : -(1 << (Bits - 1));
  static constexpr float kHighest = kLowest + (1 << Bits) - 1;

  // Each term is multiplied by its importance.
  struct Sums {
    Lanes codes{};
    Lanes squares{};   // Of codes.
    Lanes products{};  // Of codes and values.
  };

  template <class Visit>
  void for_each_code(const Grid& grid, const Visit& visit) const {
    const Lanes inverse = divide_or_zero(Lanes{} + 1, grid.step);
    const Lanes minimum = grid.minimum;
    // GCC takes one instruction to apply a limit that varies, and four for a constant such as a code's.
    const Lanes bottom = at_most(grid.step * kLowest, grid.step * kHighest);
    const Lanes top = at_least(grid.step * kLowest, grid.step * kHighest);
    for (int index = 0; index < Size; ++index) {
      const Lanes shifted = HasMinimum ? values_[index] + minimum : values_[index];
      visit(index, rounded(at_most(at_least(shifted, bottom), top) * inverse));
    }
  }

  Sums sums_on(const Grid& grid) const {
    Sums sums;
    for_each_code(grid, [&](int index, Lanes code) {
      const Lanes weighted = importance_[index] * code;
      if constexpr (HasMinimum) sums.codes += weighted;
      sums.squares += weighted * code;
      sums.products += weighted * values_[index];
    });
    return sums;
  }

  // A minimum is never negative, since the k-quants cannot store one that is.
  Grid fit(const Sums& sums) const {
    const Grid through_zero = {divide_or_zero(sums.products, sums.squares)};
    if constexpr (!HasMinimum) return through_zero;
    const Lanes mean_code = sums.codes / importance_sum_;
    const Lanes spread = sums.squares - mean_code * sums.codes;
    // Codes that are not all equal have a spread of at least a half.
    const Lanes step = spread > 0.25F ? (sums.products - mean_code * value_sum_) / spread : Lanes{};
    const Lanes minimum = step * mean_code - value_sum_ / importance_sum_;
    return {minimum > 0 ? step : through_zero.step, at_least(minimum, Lanes{})};
  }

  Lanes error(const Grid& grid, const Sums& sums) const {
    const auto [step, minimum] = grid;
    return step * (step * sums.squares - 2 * sums.products) +
           minimum * (minimum * importance_sum_ + 2 * (value_sum_ - step * sums.codes));
  }

  int count_;
  Lanes values_[Size];
  Lanes importance_[Size];
  Lanes low_{};  // The range, which includes zero.
  Lanes high_{};
  Lanes importance_sum_{};
  Lanes value_sum_{};
};

}  // namespace rushlight::search
