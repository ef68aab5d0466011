#pragma once

// All that the module takes from NVIDIA. The tests put a header of the same name before this one, and so run
// the rest of this folder on the CPU.
#include <cublasLt.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <mma.h>

__device__ inline void* block_memory() {
  extern __shared__ __align__(128) unsigned char memory[];
  return memory;
}
