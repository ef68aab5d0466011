#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/batch.h"
#include "base/arithmetic.h"
#include "formats/weight_type.h"

// How the CPU back end lays out weights and KV pages. It is the same for every instruction set.
//
// Output rows go in the lanes. A matrix is cut into strips of 32 rows, and a strip holds each column
// of blocks transposed by 32-bit words: word 0 of all 32 rows is one line, word 1 the next, and so on.
// In every GGUF type a word of codes covers four consecutive columns, which is what an integer
// dot-product instruction takes in one lane. So packing changes no bit, and no sum runs across lanes.
namespace rushlight::cpu {

constexpr int kStripRows = 32;
constexpr int kLineBytes = kStripRows * 4;
constexpr int kBlockColumns = 32;   // Activations have one scale for this many columns.
constexpr int kChunkColumns = 256;  // What is unpacked at a time: one block of a k-quant.
constexpr int kChunkBlocks = kChunkColumns / kBlockColumns;

// Floating-point weights are held as a power of two and 32 16-bit integers. That keeps the 8 or 11 bits
// of a 16-bit float, except in weights far below their block's largest, and multiplies as fast as BF16.
inline constexpr BlockLayout kWideLayout = {WeightType::kF32, "int16", 32, 65};

// One KV head's part of a page, in integers with a scale for each position:
//   keys          [2 strips of 32 positions][pairs of values] lines
//   values        [strips of 32 values][32 pairs of positions] lines
//   key scales    [64] floats
//   value scales  [64] floats, as logarithms to base 2
// The integers have 16 bits. With 8, each two lines are laid over each other: the first in the low bytes of
// the 16-bit halves, and the second in the high ones.
struct HeadLayout {
  int pairs_per_line;
  int key_lines;  // In a strip, like the next.
  int value_lines;
  int value_strips;
  size_t values_at;
  size_t key_scales_at;
  size_t value_scales_at;
  size_t bytes;
  size_t tally_floats;  // For one query's sums over a segment of keys.

  HeadLayout(int key_size, int value_size, int bits)
      : pairs_per_line(16 / bits),
        key_lines(divide_up(key_size, 2 * pairs_per_line)),
        value_lines(kPageTokens / 2 / pairs_per_line),
        value_strips(divide_up(value_size, kStripRows)),
        values_at(size_t{kPageTokens} / kStripRows * key_lines * kLineBytes),
        key_scales_at(values_at + size_t{kLineBytes} * value_strips * value_lines),
        value_scales_at(key_scales_at + kPageTokens * sizeof(float)),
        bytes(value_scales_at + kPageTokens * sizeof(float)),
        tally_floats(size_t{kStripRows} * (value_strips + 1)) {}
};

}  // namespace rushlight::cpu
