#pragma once

#include <atomic>

#include "backend/backend.h"
#include "backend/cuda/queue.h"

namespace rushlight::cuda {

// `threads` pack the weights. `unsent` counts those that are prepared, but not yet on the GPU.
std::unique_ptr<Backend> make_cuda_backend(Opener open, int threads, std::atomic<size_t>& unsent);

}  // namespace rushlight::cuda
