#pragma once

#include <type_traits>

#include "backend/cuda/module/common.h"

// Reads the blocks that formats/dequantize.cpp defines, from strips, four codes at a time.
namespace rushlight::cuda {

// kGroup weights of a row. In half h, a weight is scales[h] * code + offsets[h].
template <class Code>
struct Group {
  static constexpr int kWords = kGroup * sizeof(Code) / 4;
  int words[kWords];
  float scales[2];
  float offsets[2];

  __device__ float operator[](int index) const {
    constexpr int kPerWord = kGroup / kWords;
    const auto code = static_cast<Code>(words[index / kPerWord] >> (index % kPerWord * 8 * sizeof(Code)));
    return scales[index / 16] * code + offsets[index / 16];
  }
};

// One row's block. `at` is a byte offset in the block as a file has it.
struct Block {
  const std::byte* start;
  int row;  // In the strip.

  template <class T>
  __device__ T read(int at) const {
    return __ldg(reinterpret_cast<const T*>(start + at * kLanes) + row);
  }
  __device__ unsigned word(int at) const { return read<unsigned>(at); }
  __device__ int byte(int at) const { return word(at & ~3) >> (at % 4 * 8) & 255; }
  __device__ float lone_half(int at) const { return __half2float(__ushort_as_half(read<std::uint16_t>(at))); }
  __device__ float half(int at) const {
    return __half2float(__ushort_as_half(static_cast<std::uint16_t>(word(at & ~3) >> (at % 4 * 8))));
  }

  // Element `index` of an array of fields, laid out as for Block::field in dequantize.cpp.
  template <int Bits, int Run>
  __device__ int field(int at, int index) const {
    constexpr int kPerRun = Run * 8 / Bits;
    return byte(at + index / kPerRun * Run + index % Run) >> (index % kPerRun / Run * Bits) &
           ((1 << Bits) - 1);
  }

  // That element and the next three, one in each byte.
  template <int Bits, int Run>
  __device__ unsigned fields(int at, unsigned index) const {
    constexpr int kPerRun = Run * 8 / Bits;
    if constexpr (Run == 1) {
      return (word(at) >> index & 15) * 0x00204081 & 0x01010101;
    } else {
      return word(at + index / kPerRun * Run + index % Run) >> (index % kPerRun / Run * Bits) &
             0x01010101 * ((1 << Bits) - 1);
    }
  }

  // One of the sixteen 6-bit factors of Q4_K and Q5_K.
  __device__ int factor(int which, int group) const {
    const int own = byte(4 + 4 * which + group % 4);
    return group < 4 ? own & 63 : field<4, 4>(12, 4 * which + group % 4) | (own >> 6 << 4);
  }
};

template <WeightType Type, int Word>
constexpr unsigned kTableWord = [] {
  const auto& table = Type == WeightType::kMXFP4 ? kFloat4Values : kNonLinearValues;
  unsigned word = 0;
  for (int index = 0; index < 4; ++index) word |= (table[4 * Word + index] & 255U) << 8 * index;
  return word;
}();

// What four 4-bit codes stand for. __byte_perm picks from eight bytes, by the nibbles of its selector.
template <WeightType Type>
__device__ unsigned look_up(unsigned codes) {
  const unsigned pairs = (codes | codes >> 4) & 0x00770077;
  const unsigned selector = (pairs | pairs >> 8) & 0xFFFF;
  const unsigned upper = (codes >> 3 & 0x01010101) * 255;
  return (__byte_perm(kTableWord<Type, 0>, kTableWord<Type, 1>, selector) & ~upper) |
         (__byte_perm(kTableWord<Type, 2>, kTableWord<Type, 3>, selector) & upper);
}

// The word of codes that begins with the block's weight `index`.
template <WeightType Type>
__device__ unsigned codes_at(Block block, unsigned index) {
  if constexpr (Type == WeightType::kF32) {
    return block.word(1 + 2 * index);
  } else if constexpr (Type == WeightType::kQ8_0) {
    return block.word(2 + index);
  } else if constexpr (Type == WeightType::kQ4_0) {
    return block.fields<4, 16>(2, index);
  } else if constexpr (Type == WeightType::kQ4_1) {
    return block.fields<4, 16>(4, index);
  } else if constexpr (Type == WeightType::kQ5_0) {
    return block.fields<4, 16>(6, index) | block.fields<1, 1>(2, index) << 4;
  } else if constexpr (Type == WeightType::kQ5_1) {
    return block.fields<4, 16>(8, index) | block.fields<1, 1>(4, index) << 4;
  } else if constexpr (Type == WeightType::kQ2_K) {
    return block.fields<2, 32>(16, index);
  } else if constexpr (Type == WeightType::kQ3_K) {
    return block.fields<2, 32>(32, index) | block.fields<1, 32>(0, index) << 2;
  } else if constexpr (Type == WeightType::kQ4_K) {
    return block.fields<4, 32>(16, index);
  } else if constexpr (Type == WeightType::kQ5_K) {
    return block.fields<4, 32>(48, index) | block.fields<1, 32>(16, index) << 4;
  } else if constexpr (Type == WeightType::kQ6_K) {
    return block.fields<4, 64>(0, index) | block.fields<2, 32>(128, index) << 4;
  } else {
    constexpr int kAt = Type == WeightType::kIQ4_NL ? 2 : Type == WeightType::kIQ4_XS ? 8 : 1;
    return look_up<Type>(block.fields<4, 16>(kAt, index));
  }
}

struct Affine {
  float scale;
  float offset = 0;
};

// For the block's weights from 16 * `part` on.
template <WeightType Type>
__device__ Affine affine_at(Block block, int part) {
  const auto centered = [](float scale, int zero) { return Affine{scale, -scale * zero}; };
  if constexpr (Type == WeightType::kF32) {
    return {__int_as_float(block.read<std::uint8_t>(0) << 23)};
  } else if constexpr (Type == WeightType::kQ8_0 || Type == WeightType::kIQ4_NL) {
    return {block.lone_half(0)};
  } else if constexpr (Type == WeightType::kQ4_0 || Type == WeightType::kQ5_0) {
    return centered(block.lone_half(0), Type == WeightType::kQ4_0 ? 8 : 16);
  } else if constexpr (Type == WeightType::kQ4_1 || Type == WeightType::kQ5_1) {
    return {block.half(0), block.half(2)};
  } else if constexpr (Type == WeightType::kQ2_K) {
    return {block.half(80) * (block.byte(part) & 15), -block.half(82) * (block.byte(part) >> 4)};
  } else if constexpr (Type == WeightType::kQ3_K) {
    const int scale = block.field<4, 8>(96, part) | block.field<2, 4>(104, part) << 4;
    return centered(block.lone_half(108) * (scale - 32), 4);
  } else if constexpr (Type == WeightType::kQ4_K || Type == WeightType::kQ5_K) {
    return {block.half(0) * block.factor(0, part / 2), -block.half(2) * block.factor(1, part / 2)};
  } else if constexpr (Type == WeightType::kQ6_K) {
    return centered(block.lone_half(208) * static_cast<std::int8_t>(block.byte(192 + part)), 32);
  } else if constexpr (Type == WeightType::kIQ4_XS) {
    const int scale = block.field<4, 1>(4, part / 2) | block.field<2, 1>(2, part / 2) << 4;
    return {block.half(0) * (scale - 32)};
  } else {
    static_assert(Type == WeightType::kMXFP4);
    return {ldexpf(1, block.read<std::uint8_t>(0) - 128)};
  }
}

template <WeightType Type>
constexpr BlockLayout kHeldLayout = Type == WeightType::kF32 ? cpu::kWideLayout : layout_of(Type);

template <WeightType Type>
struct Unpacker {
  using Result = Group<std::conditional_t<Type == WeightType::kF32, std::int16_t, std::int8_t>>;
  static constexpr unsigned kGroups = kHeldLayout<Type>.values / kGroup;
  static constexpr int kBytes = kHeldLayout<Type>.bytes;

  __device__ Result operator()(const std::byte* strip, int row, unsigned group) const {
    const Block block{strip + group / kGroups * (kBytes * kLanes), row};
    Result result;
    for (int word = 0; word < Result::kWords; ++word) {
      result.words[word] = codes_at<Type>(block, group % kGroups * kGroup + word * kGroup / Result::kWords);
    }
    for (int half = 0; half < 2; ++half) {
      const Affine affine = affine_at<Type>(block, group % kGroups * 2 + half);
      result.scales[half] = affine.scale;
      result.offsets[half] = affine.offset;
    }
    return result;
  }
};

template <size_t Entry>
constexpr WeightType kTypeAt = kBlockLayouts[Entry].type;
constexpr size_t kTypeCount = std::size(kBlockLayouts);

// Calls `work` with the type's Unpacker. F16 and BF16 are held as F32 is.
template <size_t Entry = 0, class Work>
__device__ void with_unpacker(WeightType type, const Work& work) {
  if constexpr (Entry < kTypeCount) {
    constexpr WeightType kType = kTypeAt<Entry>;
    if constexpr (kType != WeightType::kF16 && kType != WeightType::kBF16) {
      if (type == kType) return work(Unpacker<kType>());
    }
    with_unpacker<Entry + 1>(type, work);
  }
}

}  // namespace rushlight::cuda
