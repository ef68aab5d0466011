#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "formats/weight_type.h"

namespace rushlight {

// Writes `values`, a whole number of blocks, in one of the types that models are quantized to at load.
void quantize(WeightType type, std::span<const float> values, std::byte* blocks);

// The nearest integer, ties to even, for magnitudes below 2^22. Unlike lrint, it vectorizes.
inline int round_to_int(float value) {
  return std::bit_cast<int>(value + 0x1.8p23F) - std::bit_cast<int>(0x1.8p23F);
}

// Compares bit patterns, which vectorizes, and which lets a NaN win.
template <int Count>
float largest_magnitude(const float* values) {
  int largest = 0;
  for (int index = 0; index < Count; ++index) {
    largest = std::max(largest, std::bit_cast<int>(values[index]) & 0x7FFFFFFF);
  }
  return std::bit_cast<float>(largest);
}

}  // namespace rushlight
