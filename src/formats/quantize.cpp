#include "formats/quantize.h"

#include <array>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "formats/half.h"
#include "formats/quantize_search.h"

namespace rushlight {
namespace {

using search::Grid;
using search::kLanes;
using search::Lanes;

void write_half(std::byte* at, float value) {
  const std::uint16_t half = float_to_half(value);
  std::memcpy(at, &half, sizeof half);
}

float as_half(float value) { return half_to_float(float_to_half(value)); }

// Writes `Bits` bits of each code, from bit `shift` up, in runs of `Run` bytes as dequantize.cpp reads them.
template <int Count, int Bits, int Run>
void write_fields(std::byte* at, const std::uint8_t* codes, int shift = 0) {
  constexpr int kPerByte = 8 / Bits;
  std::uint8_t bytes[Count / kPerByte] = {};
  for (int run = 0; run < Count / kPerByte; run += Run) {
    for (int place = 0; place < kPerByte; ++place) {
      for (int index = 0; index < Run; ++index) {
        const int field = codes[run * kPerByte + place * Run + index] >> shift & ((1 << Bits) - 1);
        bytes[run + index] |= field << (place * Bits);
      }
    }
  }
  std::memcpy(at, bytes, sizeof bytes);
}

void quantize_q8(std::span<const float> values, std::byte* blocks) {
  constexpr int kValues = 32;
  for (size_t first = 0; first < values.size(); first += kValues) {
    struct {
      std::uint16_t scale;
      std::int8_t codes[kValues];
    } block;
    const float scale = largest_magnitude<kValues>(&values[first]) / 127;
    const float inverse = scale > 0x1p-100F ? 1 / scale : 0;
    block.scale = float_to_half(scale);
    for (int index = 0; index < kValues; ++index) {
      block.codes[index] = static_cast<std::int8_t>(round_to_int(values[first + index] * inverse));
    }
    std::memcpy(blocks + first / kValues * sizeof block, &block, sizeof block);
  }
}

// Q5_0, or with a minimum Q5_1.
template <bool HasMinimum>
void quantize_q5(std::span<const float> values, std::byte* block) {
  constexpr int kValues = 32;
  constexpr int kCodesAt = HasMinimum ? 4 : 2;
  for (size_t first = 0; first < values.size(); first += kLanes * kValues) {
    const search::Groups<kValues, 5, HasMinimum> groups(values.subspan(first));
    Grid grid = groups.search();
    for (int lane = 0; lane < kLanes; ++lane) {
      grid.step[lane] = as_half(grid.step[lane]);
      grid.minimum[lane] = as_half(grid.minimum[lane]);
    }
    std::uint8_t codes[kLanes * kValues];
    groups.write_codes(grid, codes);
    for (int lane = 0; lane < groups.count(); ++lane, block += kCodesAt + 20) {
      write_half(block, grid.step[lane]);
      if constexpr (HasMinimum) write_half(block + 2, -grid.minimum[lane]);
      write_fields<kValues, 1, 1>(block + kCodesAt, codes + lane * kValues, 4);
      write_fields<kValues, 4, 16>(block + kCodesAt + 4, codes + lane * kValues);
    }
  }
}

// A block of a k-quant, unpacked. Each group's step and minimum are small multiples of the block's units.
template <int GroupSize, int Bits, bool HasMinimum>
struct KBlock {
  static constexpr int kValues = 256;
  static constexpr int kGroups = kValues / GroupSize;
  static constexpr int kPerSearch = kLanes * GroupSize;
  static constexpr int kMostUnits = HasMinimum ? 63 : 127;
  using Groups = search::Groups<GroupSize, Bits, HasMinimum>;

  explicit KBlock(std::span<const float> values) {
    const auto searches = [&]<int... Index>(std::integer_sequence<int, Index...>) {
      return std::array{Groups(values.subspan(Index * kPerSearch))...};
    }(std::make_integer_sequence<int, kValues / kPerSearch>());
    Grid ideal[kGroups / kLanes];
    for (size_t at = 0; at < searches.size(); ++at) ideal[at] = searches[at].search();
    step_unit = unit_for(ideal, &Grid::step);
    minimum_unit = unit_for(ideal, &Grid::minimum);

    for (size_t at = 0; at < searches.size(); ++at) {
      const Grid units = best_units(searches[at], ideal[at]);
      searches[at].write_codes(scaled(units), codes + at * kPerSearch);
      for (int lane = 0; lane < kLanes; ++lane) {
        steps[at * kLanes + lane] = static_cast<int>(units.step[lane]);
        minimums[at * kLanes + lane] = static_cast<int>(units.minimum[lane]);
      }
    }
  }

  static float unit_for(const Grid* grids, Lanes Grid::* member) {
    float wanted[kGroups];
    for (int group = 0; group < kGroups; ++group) {
      wanted[group] = (grids[group / kLanes].*member)[group % kLanes];
    }
    // A subnormal half is coarse: round it up, so that the largest group stays within reach.
    return as_half(largest_magnitude<kGroups>(wanted) / kMostUnits + 0x1p-25F);
  }

  Grid scaled(const Grid& units) const { return {units.step * step_unit, units.minimum * minimum_unit}; }

  // Tries the multiples on either side of the ideal step and minimum.
  Grid best_units(const Groups& groups, const Grid& ideal) const {
    const auto beside = [](Lanes wanted, float unit, int side) {
      const Lanes units = search::divide_or_zero(wanted, Lanes{} + unit) + (side - 0.5F);
      return search::rounded(search::clamped(units, HasMinimum ? 0 : -kMostUnits, kMostUnits));
    };
    search::Best best;
    for (int sides = 0; sides < (HasMinimum ? 4 : 2); ++sides) {
      const Grid units = {beside(ideal.step, step_unit, sides % 2),
                          beside(ideal.minimum, minimum_unit, sides / 2)};
      best.offer(units, groups.error(scaled(units)));
    }
    return best.grid();
  }

  float step_unit;
  float minimum_unit;
  std::uint8_t steps[kGroups];  // Two's complement where there is no minimum.
  std::uint8_t minimums[kGroups];
  std::uint8_t codes[kValues];
};

// Q4_K or Q5_K.
template <int Bits>
void write_k_block(std::span<const float> values, std::byte* out) {
  const KBlock<32, Bits, true> block(values);
  write_half(out, block.step_unit);
  write_half(out + 2, block.minimum_unit);
  for (int group = 0; group < 4; ++group) {
    const int later =
        group + 4;  // Its six bits go four into a byte of their own, and two above this group's.
    out[4 + group] = static_cast<std::byte>(block.steps[group] | block.steps[later] >> 4 << 6);
    out[8 + group] = static_cast<std::byte>(block.minimums[group] | block.minimums[later] >> 4 << 6);
    out[12 + group] = static_cast<std::byte>((block.steps[later] & 15) | block.minimums[later] << 4);
  }
  if constexpr (Bits == 5) write_fields<256, 1, 32>(out + 16, block.codes, 4);
  write_fields<256, 4, 32>(out + (Bits == 5 ? 48 : 16), block.codes);
}

void write_q6_k_block(std::span<const float> values, std::byte* out) {
  const KBlock<16, 6, false> block(values);
  write_fields<256, 4, 64>(out, block.codes);
  write_fields<256, 2, 32>(out + 128, block.codes, 4);
  std::memcpy(out + 192, block.steps, sizeof block.steps);
  write_half(out + 208, block.step_unit);
}

}  // namespace

void quantize(WeightType type, std::span<const float> values, std::byte* blocks) {
  const BlockLayout& layout = layout_of(type);
  const auto each_block = [&](auto write) {
    for (size_t first = 0; first < values.size(); first += layout.values) {
      write(values.subspan(first, layout.values), blocks + layout.bytes_for(first));
    }
  };
  switch (type) {
    case WeightType::kQ8_0:
      return quantize_q8(values, blocks);
    case WeightType::kQ5_0:
      return quantize_q5<false>(values, blocks);
    case WeightType::kQ5_1:
      return quantize_q5<true>(values, blocks);
    case WeightType::kQ4_K:
      return each_block(write_k_block<4>);
    case WeightType::kQ5_K:
      return each_block(write_k_block<5>);
    case WeightType::kQ6_K:
      return each_block(write_q6_k_block);
    default:
      fail("weights cannot be quantized to {}", layout.name);
  }
}

}  // namespace rushlight
