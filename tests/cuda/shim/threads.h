#pragma once

#include <cstdint>
#include <functional>

struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

inline dim3 threadIdx, blockIdx, blockDim;

// CUDA's threads, as a fiber each. A warp runs alone until it meets a barrier, and a lane until it meets its
// warp. Their order turns round from block to block, so a missing barrier gives a wrong result.
namespace shim {

// Ends the process if a rule of CUDA is broken.
void require(bool condition, const char* rule);

void run_grid(dim3 grid, dim3 block, size_t shared_bytes, const std::function<void()>& kernel);

// Waits for the whole warp, and returns what lane `from` gave.
std::uint64_t exchange(std::uint64_t value, unsigned from);

}  // namespace shim

void __syncthreads();
// Exactly as large as the launch asked for, and full of NaNs at the start of each block.
void* block_memory();
