#include "rushlight/machine.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "backend/cpu/levels.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace rushlight {
namespace {

// Parts per second, at the best of several tries.
template <class Work>
double best_rate(int threads, int parts, const Work& work) {
  constexpr int kTries = 8;
  double best = 0;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    parallel_for(threads, parts, work);
    best = std::max(best,
                    parts / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

MachineLimits measure_machine(int threads) {
  constexpr size_t kPartProducts = 200'000'000;
  constexpr size_t kPartBytes = size_t{1} << 20;
  constexpr int kMemoryParts = 512;
  if (threads < 1 || threads > kMaxThreads) {
    fail("threads must be from 1 to {}, not {}", kMaxThreads, threads);
  }
  const cpu::Kernels& kernels = *cpu::supported_levels().front();
  const Memory memory = allocate_pages(kMemoryParts * kPartBytes);
  const auto part_at = [&](int part) { return memory.get() + part * kPartBytes; };
  parallel_for(threads, kMemoryParts, [&](int part) { std::memset(part_at(part), part, kPartBytes); });
  return {.int8_products_per_second =
              kPartProducts *
              best_rate(threads, 16 * threads, [&](int) { kernels.probe_products(kPartProducts); }),
          .bytes_per_second = kPartBytes * best_rate(threads, kMemoryParts, [&](int part) {
                                kernels.probe_memory(part_at(part), kPartBytes);
                              })};
}

}  // namespace rushlight
