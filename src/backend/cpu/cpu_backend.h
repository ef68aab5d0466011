#pragma once

#include <memory>

#include "backend/backend.h"
#include "backend/cpu/kernels.h"

namespace rushlight::cpu {

// Divides each op into tasks for the thread pool, and runs them on the kernels of one instruction set.
std::unique_ptr<Backend> make_cpu_backend(const Kernels& kernels, int threads, int kv_bits);

}  // namespace rushlight::cpu
