#pragma once

#include <functional>

#include "engine/page_pool.h"
#include "engine/prefix_cache.h"

namespace rushlight {

// All of a model's KV pages and states: those that sequences hold, and those kept for later prompts.
// Whatever needs room takes it from the latter, least recently used first.
class CacheStore {
 public:
  struct Device {
    PagePool::Allocate allocate;
    std::function<void(std::byte* out, const std::byte* in, size_t bytes)> copy;
  };

  CacheStore(const CacheShape& shape, size_t memory, Device device);

  struct Resumed {
    SequenceCache cache;  // Of as much as could be taken over; perhaps nothing.
    int parting = 0;      // If not 0, how far an earlier sequence was the same, to no avail.
  };
  Resumed resume(const std::string& key, std::span<const Token> tokens);
  // Gives `cache` the memory for `length` tokens, if there is room.
  bool grow(SequenceCache& cache, int length);
  // A copy of the cache's state, if it has one and there is room.
  Memory copy_state(const SequenceCache& cache);
  // Lets go of the pages that the next token cannot see.
  void slide_windows(SequenceCache& cache) const;

  // Keeps `cache` for later prompts. Its state must not change any more.
  void keep(const std::string& key, std::span<const Token> tokens, SequenceCache cache);
  // Drops kept sequences, save the two that the latest request may have left, until at most `bytes` are in
  // use.
  void shrink_to(size_t bytes);
  size_t bytes_in_use() const { return pool_.lent(); }

 private:
  SequenceCache take_over(SequenceCache source, int length);
  bool make_room(size_t bytes);

  CacheShape shape_;
  Device device_;
  PagePool pool_;
  PrefixCache prefixes_;
};

}  // namespace rushlight
