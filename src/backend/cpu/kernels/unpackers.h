#pragma once

#include "backend/cpu/kernels/schemes.h"

// A weight type is an unpacker. For the rows in one vector's lanes, it gives:
//   codes(chunk, block, step)  the codes of four columns (two, if they are wide) of a block of 32
//   scale(chunk, group)        the scale of one of the chunk's groups
//   minimum(chunk, group)      its minimum, if the scheme has one
// formats/dequantize.cpp defines the same bits one value at a time.
namespace rushlight::cpu {
namespace {

// One vector's rows of a packed chunk. Fields are addressed by their byte offset in the file's block.
template <int BlockBytes, int Values, int LoneScaleAt>
struct PackedChunk {
  static constexpr bool kAlwaysWhole = Values == kChunkColumns;  // Otherwise a row may end within a chunk.
  static constexpr int kBytes = kStripRows * BlockBytes * (kChunkColumns / Values);

  const std::byte* start;
  int vector;

  // `block` counts 32 columns. A k-quant's one block spans the chunk.
  KERNEL_INLINE const std::byte* field(size_t block, size_t at, int size) const {
    return start + ((Values == kBlockColumns ? block * BlockBytes : 0) + at) * kStripRows +
           vector * kLanes * size;
  }
  KERNEL_INLINE Ints word(size_t block, size_t at) const { return load<Ints>(field(block, at, 4)); }
  KERNEL_INLINE Floats lone_half(size_t block) const {
    return from_halves(load<Words>(field(block, LoneScaleAt, 2)));
  }
  KERNEL_INLINE Ints lone_byte(size_t block) const {
    return from_bytes(load<Bytes>(field(block, LoneScaleAt, 1)));
  }
  KERNEL_INLINE Floats low_half(size_t block, int at) const {
    return from_halves(to_words(word(block, at) << 16 >> 16));
  }
  KERNEL_INLINE Floats high_half(size_t block, int at) const {
    return from_halves(to_words(word(block, at) >> 16));
  }

  // From each of a word's four bytes, `Count` bits from bit `from`, moved to bit `To`.
  template <int Count, int To = 0>
  KERNEL_INLINE Ints bits(size_t block, size_t at, size_t from) const {
    return shift_right(word(block, at), static_cast<int>(from)) << To &
           (((1 << Count) - 1) * 0x01010101 << To);
  }
  // The 4-bit codes of a run of 16 bytes, whose low nibbles come before its high ones.
  KERNEL_INLINE Ints nibbles(size_t block, size_t at, int step) const {
    return bits<4>(block, at + step % 4 * 4, step / 4 * 4);
  }
  // In a k-quant's block, `count` bits from bit `from` of the byte at `at`.
  KERNEL_INLINE Ints of_byte(int at, int from, int count) const {
    return word(0, at / 4 * 4) >> (at % 4 * 8 + from) & ((1 << count) - 1);
  }
};

template <WeightType Type, class ItsScheme>
struct Unpacker {
  static constexpr WeightType kType = Type;
  using Scheme = ItsScheme;
  using Chunk = PackedChunk<layout_of(Type).bytes, layout_of(Type).values, layout_of(Type).lone_scale_at>;
};

struct Wide {
  using Scheme = cpu::Scheme<16, Offset::kNone>;
  using Chunk = PackedChunk<kWideLayout.bytes, kWideLayout.values, 0>;
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return chunk.word(block, 1 + 4 * step);
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) { return Floats(chunk.lone_byte(group) << 23); }
};

struct Q8_0 : Unpacker<WeightType::kQ8_0, Scheme<8, Offset::kZero>> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return chunk.word(block, 2 + 4 * step) ^ static_cast<std::int32_t>(Scheme::kZero * 0x01010101U);
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) { return chunk.lone_half(group); }
};

struct Q4_0 : Unpacker<WeightType::kQ4_0, Scheme<4, Offset::kZero>> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return chunk.nibbles(block, 2, step);
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) { return chunk.lone_half(group); }
};

struct Q4_1 : Unpacker<WeightType::kQ4_1, Scheme<4, Offset::kMinimum>> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return chunk.nibbles(block, 4, step);
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) { return chunk.low_half(group, 0); }
  KERNEL_INLINE static Floats minimum(Chunk chunk, int group) { return chunk.high_half(group, 0); }
};

// Q5_0 and Q5_1 keep a block's fifth bits in one word. The product spreads four of them to four bytes.
KERNEL_INLINE Ints fifth_bits(Ints word, int step) {
  return (word >> 4 * step & 15) * 0x02040810 & 0x10101010;
}

struct Q5_0 : Unpacker<WeightType::kQ5_0, Scheme<5, Offset::kZero>> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return chunk.nibbles(block, 6, step) | fifth_bits(chunk.word(block, 2), step);
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) { return chunk.lone_half(group); }
};

struct Q5_1 : Unpacker<WeightType::kQ5_1, Scheme<5, Offset::kMinimum>> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return chunk.nibbles(block, 8, step) | fifth_bits(chunk.word(block, 4), step);
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) { return chunk.low_half(group, 0); }
  KERNEL_INLINE static Floats minimum(Chunk chunk, int group) { return chunk.high_half(group, 0); }
};

struct Q2_K : Unpacker<WeightType::kQ2_K, Scheme<2, Offset::kMinimum, 16>> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return chunk.bits<2>(0, 16 + block / 4 * 32 + 4 * step, block % 4 * 2);
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) {
    return chunk.low_half(0, 80) * to_floats(chunk.of_byte(group, 0, 4));
  }
  KERNEL_INLINE static Floats minimum(Chunk chunk, int group) {
    return -chunk.high_half(0, 80) * to_floats(chunk.of_byte(group, 4, 4));
  }
};

struct Q3_K : Unpacker<WeightType::kQ3_K, Scheme<3, Offset::kZero, 16>> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return chunk.bits<2>(0, 32 + block / 4 * 32 + 4 * step, block % 4 * 2) | chunk.bits<1>(0, 4 * step, block)
                                                                                 << 2;
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) {
    const Ints low = chunk.of_byte(96 + group % 8, group / 8 * 4, 4);
    return chunk.lone_half(0) * to_floats((low | chunk.of_byte(104 + group % 4, group / 4 * 2, 2) << 4) - 32);
  }
};

// Q4_K and Q5_K begin alike: two halves, then eight 6-bit scales and eight 6-bit minimums.
template <WeightType Type, int Bits>
struct SixBitFactors : Unpacker<Type, Scheme<Bits, Offset::kMinimum>> {
  using Chunk = Unpacker<Type, Scheme<Bits, Offset::kMinimum>>::Chunk;
  KERNEL_INLINE static Floats factor(Chunk chunk, int which, int group) {
    const Ints four =
        group < 4 ? chunk.word(0, 4 + 4 * which)
                  : chunk.template bits<4>(0, 12, 4 * which) | chunk.template bits<2, 4>(0, 4 + 4 * which, 6);
    return to_floats(four >> group % 4 * 8 & 63);
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) {
    return chunk.low_half(0, 0) * factor(chunk, 0, group);
  }
  KERNEL_INLINE static Floats minimum(Chunk chunk, int group) {
    return -chunk.high_half(0, 0) * factor(chunk, 1, group);
  }
};

struct Q4_K : SixBitFactors<WeightType::kQ4_K, 4> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return chunk.bits<4>(0, 16 + block / 2 * 32 + 4 * step, block % 2 * 4);
  }
};

struct Q5_K : SixBitFactors<WeightType::kQ5_K, 5> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return chunk.bits<4>(0, 48 + block / 2 * 32 + 4 * step, block % 2 * 4) |
           chunk.bits<1>(0, 16 + 4 * step, block) << 4;
  }
};

struct Q6_K : Unpacker<WeightType::kQ6_K, Scheme<6, Offset::kZero, 16>> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return chunk.bits<4>(0, block / 4 * 64 + block % 2 * 32 + 4 * step, block / 2 % 2 * 4) |
           chunk.bits<2, 4>(0, 128 + block / 4 * 32 + 4 * step, block % 4 * 2);
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) {
    return chunk.lone_half(0) * to_floats(chunk.word(0, 192 + group / 4 * 4) << (24 - group % 4 * 8) >> 24);
  }
};

// A table of signed values, as the codes of a scheme whose zero is `Zero`.
template <const std::int8_t (&Values)[16], int Zero>
KERNEL_INLINE Ints look_up_codes(Ints indexes) {
  struct Table {
    std::int8_t codes[16];
  };
  static constexpr Table kTable = [] {
    Table table{};
    for (int index = 0; index < 16; ++index) {
      table.codes[index] = static_cast<std::int8_t>(Values[index] + Zero);
    }
    return table;
  }();
  return look_up(kTable.codes, indexes);
}

struct IQ4_NL : Unpacker<WeightType::kIQ4_NL, Scheme<8, Offset::kZero>> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return look_up_codes<kNonLinearValues, Scheme::kZero>(chunk.nibbles(block, 2, step));
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) { return chunk.lone_half(group); }
};

struct IQ4_XS : Unpacker<WeightType::kIQ4_XS, Scheme<8, Offset::kZero>> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return look_up_codes<kNonLinearValues, Scheme::kZero>(chunk.nibbles(0, 8 + 16 * block, step));
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) {
    const Ints factor = chunk.of_byte(4, 4 * group, 4) | chunk.of_byte(2, 2 * group, 2) << 4;
    return chunk.low_half(0, 0) * to_floats(factor - 32);
  }
};

struct MXFP4 : Unpacker<WeightType::kMXFP4, Scheme<5, Offset::kZero>> {
  KERNEL_INLINE static Ints codes(Chunk chunk, size_t block, int step) {
    return look_up_codes<kFloat4Values, Scheme::kZero>(chunk.nibbles(block, 1, step));
  }
  KERNEL_INLINE static Floats scale(Chunk chunk, int group) {
    return Floats(chunk.lone_byte(group) << 23) * 0.5F;
  }
};

}  // namespace
}  // namespace rushlight::cpu
