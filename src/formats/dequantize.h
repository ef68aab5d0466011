#pragma once

#include <cstddef>
#include <span>

#include "formats/weight_type.h"

namespace rushlight {

// Fills `values`, a whole number of blocks, from `blocks`. This is the definition of each type.
void dequantize(WeightType type, const std::byte* blocks, std::span<float> values);

}  // namespace rushlight
