#include "formats/quantize.h"

#include <cstring>

#include "base/error.h"
#include "formats/half.h"

namespace rushlight {
namespace {

void quantize_q8(std::span<const float> values, std::byte* blocks) {
  constexpr int kValues = 32;
  for (size_t first = 0; first < values.size(); first += kValues) {
    struct {
      std::uint16_t scale;
      std::int8_t codes[kValues];
    } block;
    const float scale = largest_magnitude<kValues>(&values[first]) / 127;
    const float inverse = scale > 0x1p-100F ? 1 / scale : 0;
    block.scale = float_to_half(scale);
    for (int index = 0; index < kValues; ++index) {
      block.codes[index] = static_cast<std::int8_t>(round_to_int(values[first + index] * inverse));
    }
    std::memcpy(blocks + first / kValues * sizeof block, &block, sizeof block);
  }
}

}  // namespace

void quantize(WeightType type, std::span<const float> values, std::byte* blocks) {
  if (type != WeightType::kQ8_0) fail("weights cannot be quantized to {}", layout_of(type).name);
  quantize_q8(values, blocks);
}

}  // namespace rushlight
