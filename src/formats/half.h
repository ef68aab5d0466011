#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

// IEEE half precision, without branches or subnormal floats, so that loops over it vectorize.
namespace rushlight {

inline float half_to_float(std::uint16_t half) {
  const std::int32_t magnitude = half & 0x7FFF;
  const std::int32_t special = -static_cast<std::int32_t>(magnitude >= 0x7C00) & 0x7F800000;
  const std::int32_t normal = ((magnitude << 13) + ((127 - 15) << 23)) | special;
  const auto subnormal = std::bit_cast<std::int32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  const std::int32_t is_subnormal = -static_cast<std::int32_t>(magnitude < 0x400);
  return std::bit_cast<float>((subnormal & is_subnormal) | (normal & ~is_subnormal) |
                              ((half & 0x8000) << 16));
}

// Rounds to nearest, ties to even.
inline std::uint16_t float_to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t sign = (bits >> 16) & 0x8000;
  const std::uint32_t magnitude = bits & 0x7FFFFFFF;
  if (magnitude >= (127 + 16) << 23) return sign | (magnitude > 0x7F800000 ? 0x7E00 : 0x7C00);
  // Beside 0.5, a float's last bit is worth 2^-24, as a subnormal half's is.
  if (magnitude < (127 - 14) << 23) {
    return sign | (std::bit_cast<std::uint32_t>(std::abs(value) + 0.5F) & 0x7FF);
  }
  const std::uint32_t rebased = magnitude - ((127 - 15) << 23);
  return sign | ((rebased + 0xFFF + ((rebased >> 13) & 1)) >> 13);
}

}  // namespace rushlight
