#include "engine/page_pool.h"

#include <algorithm>
#include <bit>

namespace rushlight {

Memory PagePool::take(size_t bytes) {
  Memory memory;
  const auto reusable =
      std::find_if(idle_.rbegin(), idle_.rend(), [&](const Idle& idle) { return idle.bytes == bytes; });
  if (reusable != idle_.rend()) {
    memory = std::move(reusable->memory);
    idle_.erase(std::prev(reusable.base()));
  } else {
    for (; held_ + bytes > budget_; idle_.pop_back(), --blocks_) held_ -= idle_.back().bytes;
    idle_.reserve(std::bit_ceil(blocks_ + 1));  // So that giving back, in a destructor, never allocates.
    memory = allocate_(bytes);
    held_ += bytes;
    ++blocks_;
  }
  lent_ += bytes;
  return {memory.get(), [this, memory, bytes](std::byte*) {
            lent_ -= bytes;
            idle_.push_back({memory, bytes});
          }};
}

}  // namespace rushlight
