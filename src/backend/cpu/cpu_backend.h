#pragma once

#include <memory>

#include "backend/backend.h"
#include "backend/cpu/kernels.h"

namespace rushlight::cpu {

// Divides each op into tasks for the thread pool, and runs them on the kernels of one instruction set.
// Keys and values are held in 16 or 8 bits.
std::unique_ptr<Backend> make_cpu_backend(const Kernels& kernels, int threads, int kv_bits = 16);

}  // namespace rushlight::cpu
