#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rushlight {

// The values are the numbers that GGUF gives these types.
enum class WeightType : std::uint32_t {
  kF32 = 0,
  kF16 = 1,
  kQ4_0 = 2,
  kQ4_1 = 3,
  kQ5_0 = 6,
  kQ5_1 = 7,
  kQ8_0 = 8,
  kQ2_K = 10,
  kQ3_K = 11,
  kQ4_K = 12,
  kQ5_K = 13,
  kQ6_K = 14,
  kIQ4_NL = 20,
  kIQ4_XS = 23,
  kBF16 = 30,
  kMXFP4 = 39,
};

// A row of weights is a sequence of equal blocks.
struct BlockLayout {
  WeightType type;
  std::string_view name;
  int values;
  int bytes;
  int lone_scale_at =
      0;  // Where `bytes` is no multiple of 4: the offset of the short scale that makes it so.

  constexpr bool quantized() const { return values > 1; }
  constexpr size_t bytes_for(size_t count) const { return count / values * bytes; }
};

inline constexpr BlockLayout kBlockLayouts[] = {
    {WeightType::kF32, "F32", 1, 4},
    {WeightType::kF16, "F16", 1, 2},
    {WeightType::kBF16, "BF16", 1, 2},
    {WeightType::kQ8_0, "Q8_0", 32, 34},
    {WeightType::kQ4_0, "Q4_0", 32, 18},
    {WeightType::kQ4_1, "Q4_1", 32, 20},
    {WeightType::kQ5_0, "Q5_0", 32, 22},
    {WeightType::kQ5_1, "Q5_1", 32, 24},
    {WeightType::kQ2_K, "Q2_K", 256, 84},
    {WeightType::kQ3_K, "Q3_K", 256, 110, 108},
    {WeightType::kQ4_K, "Q4_K", 256, 144},
    {WeightType::kQ5_K, "Q5_K", 256, 176},
    {WeightType::kQ6_K, "Q6_K", 256, 210, 208},
    {WeightType::kIQ4_NL, "IQ4_NL", 32, 18},
    {WeightType::kIQ4_XS, "IQ4_XS", 256, 136},
    {WeightType::kMXFP4, "MXFP4", 32, 17},
};

constexpr const BlockLayout& layout_of(WeightType type) {
  const BlockLayout* layout = kBlockLayouts;
  while (layout->type != type) ++layout;
  return *layout;
}

// What the 4-bit codes of IQ4_NL and IQ4_XS stand for, and those of MXFP4 (doubled, to be whole).
inline constexpr std::int8_t kNonLinearValues[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                     1,    13,   25,  38,  53,  69,  89,  113};
inline constexpr std::int8_t kFloat4Values[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

// Nothing unless it is one of the above.
std::optional<WeightType> weight_type_from_gguf(std::uint32_t number);
// Also of the types that are refused. One that is unknown goes by its number.
std::string gguf_type_name(std::uint32_t number);

}  // namespace rushlight
