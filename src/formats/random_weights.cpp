#include "formats/random_weights.h"

#include <algorithm>
#include <cstring>

#include "formats/half.h"

namespace rushlight {

std::vector<std::byte> random_weights(WeightType type, size_t count, std::mt19937& random) {
  using enum WeightType;
  const auto normal = [&](float deviation) { return std::normal_distribution<float>(0, deviation)(random); };
  const BlockLayout& layout = layout_of(type);
  std::vector<std::byte> bytes(layout.bytes_for(count));
  std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
  for (size_t block = 0; block < bytes.size(); block += layout.bytes) {
    const auto set = [&](int at, auto value) { std::memcpy(&bytes[block + at], &value, sizeof value); };
    const int scale_at = type == kQ2_K ? 80 : layout.lone_scale_at;
    if (type == kF32) {
      set(0, normal(1));
    } else if (type == kBF16) {
      set(0, static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(normal(1)) >> 16));
    } else if (type == kMXFP4) {
      set(0, static_cast<std::uint8_t>(120 + random() % 4));
    } else {
      set(scale_at, float_to_half(normal(0.01F)));
      if (layout.bytes % 4 == 0 && type != kIQ4_XS) set(scale_at + 2, float_to_half(normal(0.01F)));
    }
  }
  return bytes;
}

}  // namespace rushlight
