#include "backend/cuda/queue.h"

#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/on_exit.h"
#include "rushlight/options.h"

namespace rushlight::cuda {
namespace {

using enum Driver::Side;

constexpr size_t kChunkBytes = size_t{1} << 18;
constexpr size_t kKnownSteps = 32;
constexpr size_t kRecentlyStaged = 8;

std::atomic<pid_t> starter = 0;

// CUDA's threads and handles stay in the parent, and a call from the child may never return.
bool forked() { return starter != 0 && starter != getpid(); }

bool same(const Launch& left, const Launch& right) {
  const auto bytes = [](const Launch& launch) {
    return std::visit([](const auto& arguments) { return std::as_bytes(std::span(&arguments, 1)); },
                      launch.kernel);
  };
  return left.shape == right.shape && left.kernel.index() == right.kernel.index() &&
         std::memcmp(bytes(left).data(), bytes(right).data(), bytes(left).size()) == 0;
}

}  // namespace

bool gpu_started() { return starter != 0; }

Queue::~Queue() {
  if (!driver_) return;
  if (forked()) {
    std::ignore = driver_.release();
    return;
  }
  try {
    for (const Chunk& chunk : chunks_) {
      drop(kPinnedHost, chunk.host);
      drop(kDevice, chunk.device);
    }
    drop(kPinnedHost, fetched_);
    wait();
    for (const Step& step : known_) {
      if (step.graph) driver_->destroy(step.graph);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the GPU is lost, or the process is ending.
  }
}

Driver& Queue::driver() {
  if (forked()) {
    fail(
        "the GPU cannot be used in a process that was forked after its parent used it; fork before the first "
        "request, or start a new process");
  }
  if (!driver_) {
    starter = getpid();
    driver_.reset(open_());
  }
  return *driver_;
}

int Queue::multiprocessors() {
  if (multiprocessors_ == 0) multiprocessors_ = driver().properties().multiprocessors;
  return multiprocessors_;
}

std::byte* Queue::take(Driver::Side side, size_t bytes) {
  bytes = std::max<size_t>(bytes, 1);
  if (std::byte* memory = driver().allocate(side, bytes)) return memory;
  submit();
  wait();
  if (std::byte* memory = driver().allocate(side, bytes)) return memory;
  clear_staging();
  if (side == kPinnedHost) fail("cannot pin {} of the host's memory for the GPU", format_bytes(bytes));
  const Driver::Properties gpu = driver().properties();
  fail("the GPU is out of memory: {} more are needed, and {} of its {} are free", format_bytes(bytes),
       format_bytes(gpu.free_bytes), format_bytes(gpu.total_bytes));
}

void Queue::drop(Driver::Side side, std::byte* memory) {
  const std::lock_guard lock(dropped_mutex_);
  if (memory) dropped_.emplace_back(side, memory);
}

Memory Queue::allocate(size_t bytes) {
  return {take(kDevice, bytes),
          [queue = shared_from_this()](std::byte* memory) { queue->drop(kDevice, memory); }};
}

Memory Queue::send(std::span<const std::byte> bytes) {
  Memory memory = allocate(bytes.size());
  driver().copy(memory.get(), bytes.data(), bytes.size());
  driver().wait();
  return memory;
}

// Sizes are rounded up, so that a growing page table seldom moves what follows it.
Queue::Staged Queue::reserve(size_t bytes) {
  const size_t room = std::bit_ceil(std::max<size_t>(bytes, 256));
  while (chunk_ < chunks_.size() && chunks_[chunk_].used > 0 &&
         chunks_[chunk_].used + room > chunks_[chunk_].bytes) {
    ++chunk_;
  }
  if (chunk_ == chunks_.size()) chunks_.emplace_back();
  Chunk& chunk = chunks_[chunk_];
  if (chunk.bytes < room) {
    drop(kPinnedHost, chunk.host);
    drop(kDevice, chunk.device);
    chunk = {};
    chunk.host = take(kPinnedHost, std::max(room, kChunkBytes));
    chunk.device = take(kDevice, std::max(room, kChunkBytes));
    chunk.bytes = std::max(room, kChunkBytes);
  }
  const size_t at = std::exchange(chunk.used, chunk.used + room);
  return {chunk.host + at, chunk.device + at, bytes};
}

// Each layer asks for the same description of the batch.
const std::byte* Queue::stage_bytes(std::span<const std::byte> bytes) {
  if (bytes.empty()) return nullptr;
  for (const Staged& staged : recent_) {
    if (staged.bytes == bytes.size() && std::memcmp(staged.host, bytes.data(), bytes.size()) == 0)
      return staged.device;
  }
  const Staged staged = reserve(bytes.size());
  std::memcpy(staged.host, bytes.data(), bytes.size());
  if (recent_.size() == kRecentlyStaged) recent_.pop_back();
  return recent_.emplace_front(staged).device;
}

void Queue::clear_staging() {
  for (Chunk& chunk : chunks_) chunk.used = 0;
  chunk_ = 0;
  recent_.clear();
}

void Queue::add(const Launch& launch) {
  if (launch.shape.x > 0 && launch.shape.y > 0) launches_.push_back(launch);
}

// A step is captured when it comes a second time. Those with dense products are too long to gain from it.
void Queue::submit() {
  if (launches_.empty()) return;
  const OnExit clear([&] { launches_.clear(); });
  for (const Chunk& chunk : chunks_) {
    if (chunk.used > 0) driver().copy(chunk.device, chunk.host, chunk.used);
  }
  const auto is_dense = [](const Launch& launch) {
    return std::holds_alternative<DenseProduct>(launch.kernel);
  };
  if (std::ranges::any_of(launches_, is_dense)) return driver().run(launches_);

  const auto seen = std::ranges::find_if(
      known_, [&](const Step& step) { return std::ranges::equal(step.launches, launches_, same); });
  if (seen != known_.end()) {
    std::rotate(seen, seen + 1, known_.end());
    if (!known_.back().graph) known_.back().graph = driver().capture(launches_);
    return driver().replay(known_.back().graph);
  }
  if (known_.size() == kKnownSteps) {
    const Driver::Graph oldest = known_.front().graph;
    known_.erase(known_.begin());
    if (oldest) driver().destroy(oldest);
  }
  known_.push_back({launches_});
  driver().run(launches_);
}

void Queue::wait() {
  driver().wait();
  const std::lock_guard lock(dropped_mutex_);
  for (const auto& [side, memory] : std::exchange(dropped_, {})) driver().free(side, memory);
}

void Queue::copy(std::byte* out, const std::byte* in, size_t bytes) {
  submit();
  driver().copy(out, in, bytes);
}

std::byte* Queue::fetch(const std::byte* in, size_t bytes) {
  const OnExit clear([&] { clear_staging(); });
  submit();
  if (fetched_bytes_ < bytes) {
    drop(kPinnedHost, std::exchange(fetched_, nullptr));
    fetched_bytes_ = 0;
    fetched_ = take(kPinnedHost, bytes);
    fetched_bytes_ = bytes;
  }
  if (bytes > 0) driver().copy(fetched_, in, bytes);
  wait();
  return fetched_;
}

}  // namespace rushlight::cuda
