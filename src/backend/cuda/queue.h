#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "backend/cuda/driver.h"
#include "base/memory.h"

namespace rushlight::cuda {

using Opener = std::function<Driver*()>;

// Whether this process, or one that it was forked from, has started CUDA for us.
bool gpu_started();

// A back end's work for the GPU. Launches wait here until a result is wanted, so a whole step is known before
// any of it runs, and one that has been seen before is replayed as a graph.
//
// The driver is opened by the first call that needs it.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  explicit Queue(Opener open) : open_(std::move(open)) {}
  ~Queue();

  int multiprocessors();

  // It may be dropped on any thread, and is freed once no launch can still refer to it.
  Memory allocate(size_t bytes);
  Memory send(std::span<const std::byte> bytes);

  // What changes from step to step travels in one copy, to the same addresses, which keeps launches the same.
  struct Staged {
    std::byte* host;
    std::byte* device;
    size_t bytes;
  };
  Staged reserve(size_t bytes);
  template <class T>
  const T* stage(std::span<const T> values) {
    return reinterpret_cast<const T*>(stage_bytes(std::as_bytes(values)));
  }

  void add(const Launch& launch);
  // After all that came before it.
  void copy(std::byte* out, const std::byte* in, size_t bytes);
  // Runs everything, and returns a copy on the host that lasts until the next call.
  std::byte* fetch(const std::byte* in, size_t bytes);

 private:
  struct Chunk {
    std::byte* host = nullptr;
    std::byte* device = nullptr;
    size_t bytes = 0;
    size_t used = 0;
  };
  struct Step {
    std::vector<Launch> launches;
    Driver::Graph graph = nullptr;
  };

  Driver& driver();
  std::byte* take(Driver::Side side, size_t bytes);
  void drop(Driver::Side side, std::byte* memory);
  const std::byte* stage_bytes(std::span<const std::byte> bytes);
  void submit();
  void wait();
  void clear_staging();

  Opener open_;
  std::unique_ptr<Driver> driver_;
  int multiprocessors_ = 0;

  std::vector<Launch> launches_;
  std::vector<Step> known_;  // The most recent last.
  std::vector<Chunk> chunks_;
  size_t chunk_ = 0;
  std::deque<Staged> recent_;
  std::byte* fetched_ = nullptr;
  size_t fetched_bytes_ = 0;

  std::mutex dropped_mutex_;
  std::vector<std::pair<Driver::Side, std::byte*>> dropped_;
};

// Memory that an op works in. It grows to the largest need so far.
class Workspace {
 public:
  template <class T>
  T* get(Queue& queue, size_t count) {
    if (bytes_ < count * sizeof(T)) {
      *this = {};
      memory_ = queue.allocate(count * sizeof(T));
      bytes_ = count * sizeof(T);
    }
    return reinterpret_cast<T*>(memory_.get());
  }

  Rows rows(Queue& queue, int count, int width) {
    const size_t stride = round_up(width, kLanes);
    return {get<float>(queue, count * stride), count, width, stride};
  }

 private:
  Memory memory_;
  size_t bytes_ = 0;
};

// A thread for each of `columns`, in each of `rows`.
inline Shape over(int rows, int columns, int slices = 1) {
  const int threads = std::clamp(round_up(columns, kLanes), kLanes, 256);
  return {rows, divide_up(columns, threads), slices, threads};
}

inline Merge merge_for(Write write) { return write == Write::kAdd ? Merge::kAdd : Merge::kReplace; }

}  // namespace rushlight::cuda
