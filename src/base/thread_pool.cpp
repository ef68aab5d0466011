#include "base/thread_pool.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>

#include "base/background_thread.h"

namespace rushlight {
namespace {

// Long enough to span the serial work between two steps, such as sampling.
constexpr auto kSpinTime = std::chrono::microseconds(1000);

// A worker helps only its neighbours, or many would fight over each share. The caller sees to the rest.
constexpr int kWorkerShares = 4;

// Spins until `ready()`, or gives up after `kSpinTime`.
template <class Ready>
bool spin_until(const Ready& ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int turn = 0; turn < 256; ++turn) {
      if (ready()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
    std::this_thread::yield();  // On a crowded machine, the thread that we wait for may need this core.
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

// A region ends when its work is done, not when every worker has seen it. A worker that is asleep or
// has lost its core therefore delays nobody: the others take its share.
class ThreadPool {
 public:
  void run(int threads, int count, const void* work, void (*call)(const void*, int)) {
    const std::lock_guard one_region(region_mutex_);
    while (started_ + 1 < threads) {
      start_background_thread([this, rank = started_ + 1] { serve(rank); }).detach();
      ++started_;
    }
    work_ = work;
    call_ = call;
    threads_.store(threads, std::memory_order_relaxed);
    for (int rank = 0; rank < threads; ++rank) {
      shares_[rank].next.store(static_cast<int>(std::int64_t{count} * rank / threads),
                               std::memory_order_relaxed);
      shares_[rank].end = static_cast<int>(std::int64_t{count} * (rank + 1) / threads);
    }
    state_.fetch_add(kNextRegion + kOpen);
    for (int rank = 1; rank < threads; ++rank) {
      if (asleep_[rank] && asleep_[rank].exchange(0)) asleep_[rank].notify_one();
    }

    take_part(0, threads);
    state_.fetch_sub(kOpen);
    while (!spin_until([&] { return (state_ & kInside) == 0; })) {
    }
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  // The fields of `state_`: how many workers are inside, whether more may enter, and the region's number.
  static constexpr std::uint64_t kInside = 0xFFFF;
  static constexpr std::uint64_t kOpen = 0x10000;
  static constexpr std::uint64_t kNextRegion = 0x20000;

  struct alignas(128) Share {
    std::atomic<int> next = 0;
    int end = 0;
  };

  // Works through `shares` of them, from its own on.
  void take_part(int rank, int shares) {
    const int threads = threads_.load(std::memory_order_relaxed);
    try {
      for (int offset = 0; offset < std::min(shares, threads); ++offset) {
        Share& share = shares_[(rank + offset) % threads];
        while (share.next.load(std::memory_order_relaxed) < share.end) {
          const int index = share.next.fetch_add(1, std::memory_order_relaxed);
          if (index < share.end) call_(work_, index);
        }
      }
    } catch (...) {
      const std::lock_guard lock(error_mutex_);
      if (!error_) error_ = std::current_exception();
    }
  }

  [[noreturn]] void serve(int rank) {
    for (std::uint64_t served = 0;;) {
      const auto wants_me = [&](std::uint64_t state) {
        return (state & kOpen) && state / kNextRegion != served &&
               rank < threads_.load(std::memory_order_relaxed);
      };
      if (!spin_until([&] { return wants_me(state_); })) {
        asleep_[rank] = 1;
        if (!wants_me(state_)) asleep_[rank].wait(1);
        asleep_[rank] = 0;
        continue;
      }
      // The region may have closed meanwhile. If not, it now cannot end without this worker.
      if (const std::uint64_t state = state_.fetch_add(1); wants_me(state)) {
        served = state / kNextRegion;
        take_part(rank, kWorkerShares);
      }
      state_.fetch_sub(1);
    }
  }

  alignas(128) std::atomic<std::uint64_t> state_ = 0;
  std::atomic<int> threads_ = 0;
  const void* work_ = nullptr;
  void (*call_)(const void*, int) = nullptr;
  std::array<Share, kMaxThreads> shares_;

  std::mutex region_mutex_;
  int started_ = 0;
  std::array<std::atomic<int>, kMaxThreads> asleep_{};
  std::mutex error_mutex_;
  std::exception_ptr error_;
};

// Never destroyed, since its threads outlive main(). The child of a fork has none of those threads,
// so it starts over with an empty pool.
ThreadPool& shared_pool() {
  static ThreadPool* const pool = [] {
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(&shared_pool()); });
    return new ThreadPool;
  }();
  return *pool;
}

}  // namespace

void detail::run_in_parallel(int threads, int count, const void* work, void (*call)(const void*, int)) {
  shared_pool().run(std::min({threads, count, kMaxThreads}), count, work, call);
}

}  // namespace rushlight
