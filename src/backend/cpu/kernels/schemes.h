#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/simd/vector.h"

// A scheme says how integer codes stand for weights, and so what activations must be to multiply them.
// Many weight types share each one.
namespace rushlight::cpu {
namespace {

enum class Offset {
  kNone,     // weight = scale * code, with signed 16-bit codes
  kZero,     // weight = scale * (code - zero), where zero is half the range of the unsigned codes
  kMinimum,  // weight = scale * code + minimum
};

// Each `GroupColumns` weights of a row have their own scale.
template <int Bits, Offset HowOffset, int GroupColumns = kBlockColumns>
struct Scheme {
  static constexpr Offset kOffset = HowOffset;
  static constexpr bool kWide = Bits == 16;
  static constexpr int kZero = 1 << (Bits - 1);
  static constexpr int kGroups = kBlockColumns / GroupColumns;
  static constexpr int kSteps = kWide ? 16 : 8;  // Lines of codes in a block.
  static constexpr int kGroupSteps = kSteps / kGroups;
  static constexpr bool kNarrow = kNarrowPartials && !kWide;

  // 32 products of a 16-bit weight and a 12-bit activation fit 32 bits.
  static constexpr float kLargestInput = kWide ? 2047 : 127;
  // Two products of full 8-bit codes overflow a narrow partial, unless the two activations add up to
  // no more than one may be. The scale sees to that, which costs far less than a signed multiply.
  static constexpr bool kBoundPairs = kNarrow && Bits == 8;
  // The steps that a partial sum can take before it must be widened.
  static constexpr int kRunSteps = [] {
    int steps = kGroupSteps;
    while (kNarrow && steps > 1 && steps * 2 * 127 * ((1 << Bits) - 1) > 32767) steps /= 2;
    return steps;
  }();

  // One block of one token's activations.
  struct Input {
    std::int32_t codes[kSteps];
    float scale;
    // What each group's offset multiplies: for kMinimum the sum of its codes, for kZero that times -zero.
    std::conditional_t<HowOffset == Offset::kMinimum, float, std::int32_t> sums[kGroups];
  };
};

template <class Scheme>
KERNEL_INLINE void quantize_block(const float* from, int count, typename Scheme::Input& block) {
  Floats values[kStripVectors];
  Floats largest{};
  UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
    values[vector] = load_first(from + vector * kLanes, count - vector * kLanes);
    largest = larger(largest, magnitude(values[vector]));
    if (Scheme::kBoundPairs)
      largest = larger(largest, magnitude(values[vector] + exchange<1>(values[vector])));
  }
  largest = largest_of_lanes(largest);
  block.scale = largest[0] * (1 / Scheme::kLargestInput);

  const Floats factor = factor_to(Scheme::kLargestInput, largest);
  Ints sums[Scheme::kGroups] = {};
  UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
    const Ints codes = nearest(values[vector] * factor);
    sums[vector * Scheme::kGroups / kStripVectors] += codes;
    if constexpr (Scheme::kWide) {
      store(&block.codes[vector * kLanes / 2], to_words(codes));
    } else {
      store(&block.codes[vector * kLanes / 4], to_bytes(codes));
    }
  }
  if constexpr (!Scheme::kWide) {
    UNROLL for (int group = 0; group < Scheme::kGroups; ++group) {
      block.sums[group] =
          sum_of_lanes(sums[group])[0] * (Scheme::kOffset == Offset::kZero ? -Scheme::kZero : 1);
    }
  }
}

template <class Scheme>
void quantize(const float* values, QuantizedInput input) {
  for (int at = 0; at < input.columns; at += kBlockColumns) {
    auto* chunk = reinterpret_cast<Scheme::Input*>(input.data + at / kChunkColumns * input.chunk_stride);
    auto& block = chunk[at % kChunkColumns / kBlockColumns];
    if (at + kBlockColumns <= input.columns) {
      quantize_block<Scheme>(values + at, kBlockColumns, block);
    } else {
      quantize_block<Scheme>(values + at, input.columns - at, block);
    }
  }
}

}  // namespace
}  // namespace rushlight::cpu
