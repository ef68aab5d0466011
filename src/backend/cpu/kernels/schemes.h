#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/simd/vector.h"

// A scheme says how integer codes stand for weights, and so what activations must be to multiply them.
// Many weight types share each one.
namespace rushlight::cpu {
namespace {

enum class Offset {
  kNone,     // weight = scale * code, with signed 16-bit codes
  kZero,     // weight = scale * (code - zero), where zero is the middle of the codes' range
  kMinimum,  // weight = scale * code + minimum
};

// Each `GroupColumns` weights of a row have their own scale.
template <int Bits, Offset HowOffset, int GroupColumns = kBlockColumns>
struct Scheme {
  static constexpr Offset kOffset = HowOffset;
  static constexpr bool kWide = Bits == 16;
  static constexpr int kZero = kSignedCodes && Bits == 8 ? 0 : 1 << (Bits - 1);
  static constexpr int kGroups = kBlockColumns / GroupColumns;
  static constexpr int kSteps = kWide ? 16 : 8;  // Lines of codes in a block.
  static constexpr int kGroupSteps = kSteps / kGroups;
  // 32 products of a 16-bit weight and a 12-bit activation fit 32 bits.
  static constexpr float kLargestInput = kWide ? 2047 : 127;

  // The rest is for instruction sets that add byte products in pairs, in 16 bits.
  static constexpr bool kNarrow = kNarrowPartials && !kWide;
  // With long codes, a block's scale also keeps the sum of each two activations within a byte. That
  // costs little precision, and without it even one pair of 8-bit products could saturate.
  static constexpr bool kBoundPairs = kNarrow && Bits >= 6;
  static constexpr int kLargestPair = ((1 << Bits) - 1) * (kBoundPairs ? 128 : 2 * 127);
  // The steps that a partial sum can take before it must be widened.
  static constexpr int kRunSteps = [] {
    int steps = kGroupSteps;
    while (steps > 1 && steps * kLargestPair > INT16_MAX) steps /= 2;
    return steps;
  }();
  // Widening multiplies by a 16-bit integer at no cost. So a block's scale is such a multiple of one
  // scale for the whole token, which is applied once, at the end.
  static constexpr int kLargestMultiple = smaller(INT16_MAX, INT32_MAX / (GroupColumns / 2 * kLargestPair));

  // One block of one token's activations.
  struct Input {
    std::int32_t codes[kSteps];
    float scale;
    std::int32_t
        multiple;  // In both halves. Without narrow partials it is 1, and the scale is the block's own.
    // What each group's offset multiplies: the sum of its codes times the multiple, and for kZero times
    // -zero.
    std::conditional_t<HowOffset == Offset::kMinimum, float, std::int32_t> sums[kGroups];
  };
};

// What the scale must cover, by lanes.
template <class Scheme>
KERNEL_INLINE Floats extent(Floats values) {
  return Scheme::kBoundPairs ? larger(magnitude(values), magnitude(values + exchange<1>(values)))
                             : magnitude(values);
}

// Blocks are quantized several at a time, with a lane for the scale and the sums of each.
constexpr int kBlocksAtOnce = smaller(kLanes, kChunkBlocks);

// `unit` is the extent that a multiple of 1 covers.
template <class Scheme>
KERNEL_INLINE void quantize_blocks(const float* from, int columns, Floats unit,
                                   typename Scheme::Input* blocks) {
  const auto values = [&](int block, int vector) KERNEL_LAMBDA {
    const int at = block * kBlockColumns + vector * kLanes;
    // Only floating-point weights can end in part of a block.
    return Scheme::kWide ? load_first(from + at, columns - at) : load(from + at);
  };
  const int count = smaller(kBlocksAtOnce, divide_up(columns, kBlockColumns));
  Floats extents[kBlocksAtOnce];
  UNROLL for (int block = 0; block < kBlocksAtOnce; ++block) {
    extents[block] = Floats{};
    UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
      if (block < count) extents[block] = larger(extents[block], extent<Scheme>(values(block, vector)));
    }
  }
  const Floats largest = reduce_each(extents, [](Floats a, Floats b) KERNEL_LAMBDA { return larger(a, b); });
  Ints multiples = splat(1);
  if constexpr (Scheme::kNarrow) {
    multiples = nearest(largest * factor_to(1, unit) + 0.5F) & INT16_MAX;
    multiples = multiples > 1 ? multiples : splat(1);
  } else {
    unit = largest;
  }
  const Floats factors = factor_to(Scheme::kLargestInput, unit * to_floats(multiples));
  const Floats scales = unit * (1 / Scheme::kLargestInput);

  Ints sums[Scheme::kGroups][kBlocksAtOnce];
  UNROLL for (auto& group : sums) { UNROLL for (Ints& sum : group) sum = Ints{}; }
  for (int block = 0; block < count; ++block) {
    blocks[block].scale = scales[block];
    blocks[block].multiple = multiples[block] * 0x10001;
    UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
      const Ints codes = nearest(values(block, vector) * factors[block]);
      sums[vector * Scheme::kGroups / kStripVectors][block] += codes;
      if constexpr (Scheme::kWide) {
        store(&blocks[block].codes[vector * kLanes / 2], to_words(codes));
      } else {
        store(&blocks[block].codes[vector * kLanes / 4], to_bytes(codes));
      }
    }
  }
  UNROLL for (int group = 0; group < (Scheme::kWide ? 0 : Scheme::kGroups); ++group) {
    const Ints totals = reduce_each(sums[group], [](Ints a, Ints b) KERNEL_LAMBDA { return a + b; }) *
                        multiples * (Scheme::kOffset == Offset::kZero ? -Scheme::kZero : 1);
    for (int block = 0; block < count; ++block) blocks[block].sums[group] = totals[block];
  }
}

template <class Scheme>
void quantize(const float* values, QuantizedInput input) {
  Floats unit{};
  if constexpr (Scheme::kNarrow) {
    for (int at = 0; at < input.columns; at += kLanes) unit = larger(unit, extent<Scheme>(load(values + at)));
    unit = largest_of_lanes(unit) * (1.0F / (Scheme::kLargestMultiple - 1));
  }
  for (int at = 0; at < input.columns; at += kBlocksAtOnce * kBlockColumns) {
    auto* chunk = reinterpret_cast<Scheme::Input*>(input.data + at / kChunkColumns * input.chunk_stride);
    quantize_blocks<Scheme>(values + at, input.columns - at, unit,
                            chunk + at % kChunkColumns / kBlockColumns);
  }
}

}  // namespace
}  // namespace rushlight::cpu
