#include "shim/threads.h"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace shim {
namespace {

using boost::context::fiber;

constexpr unsigned kWarp = 32;

enum class Stop { kAtWarp, kAtBlock, kDone };

// Fibers are made once and never end, and no exception crosses one, so AddressSanitizer need not know of
// them.
fiber* const fibers = new fiber[1024];
fiber* scheduler = nullptr;
const std::function<void()>* running = nullptr;
Stop stop = Stop::kDone;
void* shared = nullptr;
std::uint64_t given[2][kWarp];
unsigned exchanges = 0;
bool backwards = false;

void pause(Stop why) {
  fiber* const own = scheduler;
  stop = why;
  *own = std::move(*own).resume();
  scheduler = own;
}

[[noreturn]] fiber serve(fiber&& caller) {
  fiber own = std::move(caller);
  scheduler = &own;
  while (true) {
    (*running)();
    pause(Stop::kDone);
  }
}

Stop run_warp(unsigned warp) {
  while (true) {
    unsigned stops[3] = {};
    for (unsigned turn = 0; turn < kWarp; ++turn) {
      threadIdx.x = warp * kWarp + (backwards ? kWarp - 1 - turn : turn);
      fiber& thread = fibers[threadIdx.x];
      if (!thread) thread = fiber(std::allocator_arg, boost::context::fixedsize_stack(65 * 1024), serve);
      thread = std::move(thread).resume();
      ++stops[static_cast<int>(stop)];
    }
    require(stops[static_cast<int>(stop)] == kWarp, "all lanes of a warp must reach a shuffle or a barrier");
    if (stop != Stop::kAtWarp) return stop;
    ++exchanges;
  }
}

void run_block() {
  const unsigned warps = blockDim.x / kWarp;
  backwards = !backwards;
  for (unsigned done = 0; done == 0;) {
    for (unsigned turn = 0; turn < warps; ++turn)
      done += run_warp(backwards ? warps - 1 - turn : turn) == Stop::kDone;
    require(done == 0 || done == warps, "all warps of a block must reach a barrier");
  }
}

}  // namespace

void require(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "CUDA shim: %s\n", rule);
  std::abort();
}

void run_grid(dim3 grid, dim3 block, size_t shared_bytes, const std::function<void()>& kernel) {
  running = &kernel;
  blockDim = block;
  require(posix_memalign(&shared, 128, shared_bytes) == 0, "there is no memory");
  for (blockIdx.z = 0; blockIdx.z < grid.z; ++blockIdx.z) {
    for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y) {
      for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) {
        std::memset(shared, 0xFF, shared_bytes);
        run_block();
      }
    }
  }
  std::free(shared);
}

std::uint64_t exchange(std::uint64_t value, unsigned from) {
  std::uint64_t* const values = given[exchanges % 2];
  values[threadIdx.x % kWarp] = value;
  pause(Stop::kAtWarp);
  return values[from];
}

}  // namespace shim

void __syncthreads() { shim::pause(shim::Stop::kAtBlock); }
void* block_memory() { return shim::shared; }
