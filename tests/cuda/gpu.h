#pragma once

#include "backend/cuda/cuda_backend.h"

namespace rushlight {

// On the module that is linked into this program: the shim's, or in gpu-check the real one.
inline std::unique_ptr<Backend> make_gpu_backend(int threads = 1) {
  static std::atomic<size_t> unsent;
  return cuda::make_cuda_backend([] { return cuda::rushlight_open_cuda(0); }, threads, unsent);
}

}  // namespace rushlight
