#pragma once

#include "backend/cpu/kernels/rowwise.h"

// How keys and values become the integers of a page. See HeadLayout.
namespace rushlight::cpu {
namespace {

// Queries and keys are scaled to this length, so no dot product of two can pass 2^30.
constexpr float kKeyLength = 32700;
// Values have this many bits beside their sign, unless they are held in bytes.
constexpr int kValueBits = 12;
// The logarithms of their scales stay within this of 0, so that a softmax can divide by those scales.
constexpr float kLargestLogarithm = 40;

// Two 16-bit integers in each element.
using Pairs = std::int32_t[kMaxHeadSize / 2];

// In every lane.
KERNEL_INLINE Floats largest_magnitude(const float* values, int count) {
  Floats largest{};
  for (int at = 0; at < count; at += kLanes) {
    largest = larger(largest, magnitude(load_first(values + at, count - at)));
  }
  return largest_of_lanes(largest);
}

// Takes `extent` to `limit`, and returns the scale.
KERNEL_INLINE float to_pairs(const float* values, int count, float extent, float limit, std::int32_t* pairs) {
  const Floats factor = factor_to(limit, splat(extent));
  for (int at = 0; at < count; at += kLanes) {
    store(pairs + at / 2, to_words(nearest(load_first(values + at, count - at) * factor)));
  }
  return extent * (1 / limit);
}

KERNEL_INLINE float quantize_key(const float* values, int count, std::int32_t* pairs) {
  return to_pairs(values, count, __builtin_sqrtf(moment<2>(values, count)[0]), kKeyLength, pairs);
}

KERNEL_INLINE void store_key(std::byte* head, const HeadLayout& layout, int slot, const float* key,
                             int size) {
  Pairs pairs;
  std::byte* scale = head + layout.key_scales_at + slot * sizeof(float);
  if (layout.pairs_per_line == 1) {
    store(scale, quantize_key(key, size, pairs));
  } else {
    store(scale, to_pairs(key, size, largest_magnitude(key, size)[0], INT8_MAX, pairs));
    for (int line = 0; line < layout.key_lines; ++line) {
      pairs[line] = (pairs[2 * line] & 0x00FF00FF) | (pairs[2 * line + 1] & 0x00FF00FF) << 8;
    }
  }
  std::byte* column = head + slot / kStripRows * layout.key_lines * kLineBytes + slot % kStripRows * 4;
  for (int line = 0; line < layout.key_lines; ++line) store(column + line * kLineBytes, pairs[line]);
}

KERNEL_INLINE void store_value(std::byte* head, const HeadLayout& layout, int slot, const float* value,
                               int size) {
  const bool bytes = layout.pairs_per_line == 2;
  const Floats largest =
      largest_magnitude(value, size) * (bytes ? 1.0F / INT8_MAX : 1.0F / (1 << kValueBits));
  const Floats logarithm = clamp(logarithm_bound(largest), kLargestLogarithm);
  store(head + layout.value_scales_at + slot * sizeof(float), logarithm[0]);
  const Floats factor = power_of_two(-logarithm);
  // Two or four positions share each lane.
  const int line = bytes ? slot / 4 : slot / 2;
  const int shift = slot % 2 * 16 + (bytes ? slot / 2 % 2 * 8 : 0);
  const int mask = (bytes ? 0xFF : 0xFFFF) << shift;
  for (int at = 0; at < size; at += kLanes) {
    std::byte* lanes = head + layout.values_at + (at / kStripRows * layout.value_lines + line) * kLineBytes +
                       at % kStripRows * 4;
    const Ints codes = nearest(load_first(value + at, size - at) * factor);
    store(lanes, (load<Ints>(lanes) & ~mask) | (codes << shift & mask));
  }
}

inline void store_heads(const StoreTask& task) {
  constexpr int kRowsAhead = 4;
  const Attention& attention = *task.attention;
  const HeadLayout layout = task.layout;
  const auto& [queries, keys, values] = task.heads;
  const auto prepare = [&](Rows heads, int row, const NormView& norm, int rotated) KERNEL_LAMBDA {
    if (row + kRowsAhead < heads.count) prefetch_row(heads[row + kRowsAhead], heads.width);
    for (int at = 0; norm.width > 0 && at < heads.width; at += norm.width) {
      normalize(heads[row] + at, heads[row] + at, norm, Write::kReplace);
    }
    for (int at = 0; rotated > 0 && at < heads.width; at += attention.key_size) {
      rotate(heads[row] + at, task.angles[row], rotated, attention.pairing);
    }
    return heads[row];
  };
  const int rotated = attention.rotary_size;
  for (int row = 0; row < queries.count; ++row) {
    if (rotated > 0 || task.query_norm.width > 0) prepare(queries, row, task.query_norm, rotated);
    if (!keys.data) continue;
    const int slot = task.first_slot + row;
    store_key(task.head, layout, slot, prepare(keys, row, task.key_norm, rotated), keys.width);
    store_value(task.head, layout, slot, prepare(values, row, task.value_norm, 0), values.width);
  }
}

}  // namespace
}  // namespace rushlight::cpu
