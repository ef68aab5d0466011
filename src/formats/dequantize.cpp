#include "formats/dequantize.h"

#include <cmath>
#include <cstring>

#include "formats/half.h"

namespace rushlight {
namespace {

// The fields of one block, by byte offset.
struct Block {
  const std::byte* start;

  template <class T>
  T read(int at) const {
    T value;
    std::memcpy(&value, start + at, sizeof value);
    return value;
  }
  float half(int at) const { return half_to_float(read<std::uint16_t>(at)); }

  // Element `index` of an array of `Bits`-wide fields. The array is cut into runs of `Run` bytes,
  // and a run holds its first `Run` elements in its bytes' lowest bits, the next `Run` above those.
  template <int Bits, int Run>
  int field(int at, int index) const {
    constexpr int kPerRun = Run * 8 / Bits;
    const int byte = read<std::uint8_t>(at + index / kPerRun * Run + index % Run);
    return (byte >> (index % kPerRun / Run * Bits)) & ((1 << Bits) - 1);
  }

  // Q4_K and Q5_K: d * scale * code - dmin * minimum, with sixteen 6-bit factors in bytes 4 to 15.
  float scale_and_shift(int code, int group) const {
    const auto factor = [&](int which) {
      const int own = read<std::uint8_t>(4 + 4 * which + group % 4);
      return group < 4 ? own & 63 : field<4, 4>(12, 4 * which + group % 4) | (own >> 6 << 4);
    };
    return half(0) * factor(0) * code - half(2) * factor(1);
  }
};

template <WeightType Type>
float value_at(Block block, int index) {
  using enum WeightType;
  if constexpr (Type == kF32) {
    return block.read<float>(0);
  } else if constexpr (Type == kF16) {
    return block.half(0);
  } else if constexpr (Type == kBF16) {
    return std::bit_cast<float>(std::uint32_t{block.read<std::uint16_t>(0)} << 16);
  } else if constexpr (Type == kQ8_0) {
    return block.half(0) * block.read<std::int8_t>(2 + index);
  } else if constexpr (Type == kQ4_0) {
    return block.half(0) * (block.field<4, 16>(2, index) - 8);
  } else if constexpr (Type == kQ4_1) {
    return block.half(0) * block.field<4, 16>(4, index) + block.half(2);
  } else if constexpr (Type == kQ5_0) {
    return block.half(0) * ((block.field<4, 16>(6, index) | block.field<1, 1>(2, index) << 4) - 16);
  } else if constexpr (Type == kQ5_1) {
    return block.half(0) * (block.field<4, 16>(8, index) | block.field<1, 1>(4, index) << 4) + block.half(2);
  } else if constexpr (Type == kQ2_K) {
    const int factors = block.read<std::uint8_t>(index / 16);
    return block.half(80) * (factors & 15) * block.field<2, 32>(16, index) - block.half(82) * (factors >> 4);
  } else if constexpr (Type == kQ3_K) {
    const int scale = block.field<4, 8>(96, index / 16) | block.field<2, 4>(104, index / 16) << 4;
    const int code = block.field<2, 32>(32, index) | block.field<1, 32>(0, index) << 2;
    return block.half(108) * (scale - 32) * (code - 4);
  } else if constexpr (Type == kQ4_K) {
    return block.scale_and_shift(block.field<4, 32>(16, index), index / 32);
  } else if constexpr (Type == kQ5_K) {
    return block.scale_and_shift(block.field<4, 32>(48, index) | block.field<1, 32>(16, index) << 4,
                                 index / 32);
  } else if constexpr (Type == kQ6_K) {
    const int code = block.field<4, 64>(0, index) | block.field<2, 32>(128, index) << 4;
    return block.half(208) * block.read<std::int8_t>(192 + index / 16) * (code - 32);
  } else if constexpr (Type == kIQ4_NL) {
    return block.half(0) * kNonLinearValues[block.field<4, 16>(2, index)];
  } else if constexpr (Type == kIQ4_XS) {
    const int scale = block.field<4, 1>(4, index / 32) | block.field<2, 1>(2, index / 32) << 4;
    return block.half(0) * (scale - 32) * kNonLinearValues[block.field<4, 16>(8, index)];
  } else {
    static_assert(Type == kMXFP4);
    return std::ldexp(static_cast<float>(kFloat4Values[block.field<4, 16>(1, index)]),
                      block.read<std::uint8_t>(0) - 128);
  }
}

template <size_t Entry = 0>
void dequantize_from(WeightType type, const std::byte* blocks, std::span<float> values) {
  if constexpr (Entry < std::size(kBlockLayouts)) {
    constexpr BlockLayout kLayout = kBlockLayouts[Entry];
    if (type != kLayout.type) return dequantize_from<Entry + 1>(type, blocks, values);
    for (size_t block = 0; block < values.size() / kLayout.values; ++block) {
      for (int index = 0; index < kLayout.values; ++index) {
        values[block * kLayout.values + index] =
            value_at<kLayout.type>({blocks + block * kLayout.bytes}, index);
      }
    }
  }
}

}  // namespace

void dequantize(WeightType type, const std::byte* blocks, std::span<float> values) {
  dequantize_from(type, blocks, values);
}

}  // namespace rushlight
