#pragma once

#include <cstddef>
#include <random>
#include <vector>

#include "formats/weight_type.h"

namespace rushlight {

// Blocks for `count` weights, to test kernels with: random bits, apart from the scales, which are moderate.
std::vector<std::byte> random_weights(WeightType type, size_t count, std::mt19937& random);

}  // namespace rushlight
