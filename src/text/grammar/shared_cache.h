#pragma once

#include <map>
#include <memory>
#include <mutex>

namespace rushlight::grammar {

// Results that any thread may reuse. It is emptied when their sizes pass its capacity.
template <class Key, class Result>
class SharedCache {
 public:
  using Pointer = std::shared_ptr<const Result>;

  explicit SharedCache(size_t capacity) : capacity_(capacity) {}

  Pointer find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(key);
    return entry == entries_.end() ? nullptr : entry->second;
  }

  void add(const Key& key, const Pointer& result, size_t size) {
    const std::lock_guard lock(mutex_);
    if ((size_ += size) > capacity_) {
      entries_.clear();
      size_ = size;
    }
    entries_.emplace(key, result);
  }

 private:
  std::mutex mutex_;
  std::map<Key, Pointer> entries_;
  size_t capacity_;
  size_t size_ = 0;
};

}  // namespace rushlight::grammar
