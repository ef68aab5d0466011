#pragma once

#include <string_view>
#include <vector>

#include "backend/cpu/kernels.h"

namespace rushlight::cpu {

// The instruction sets that this processor runs, fastest first.
std::vector<const Kernels*> supported_levels();

// The level with this name, or the fastest if it is empty.
const Kernels& choose_level(std::string_view name);

}  // namespace rushlight::cpu
