#pragma once

#include <functional>
#include <vector>

#include "base/memory.h"

namespace rushlight {

// Lends KV pages and recurrent states under a budget. Memory is taken from the system only as it is
// needed, and comes back to the pool, not cleared, when its last holder lets go.
class PagePool {
 public:
  using Allocate = std::function<Memory(size_t bytes)>;

  PagePool(size_t budget, Allocate allocate) : budget_(budget), allocate_(std::move(allocate)) {}
  PagePool(const PagePool&) = delete;
  PagePool& operator=(const PagePool&) = delete;

  size_t lent() const { return lent_; }
  size_t available() const { return budget_ - lent_; }
  // `bytes` must be available. The pool must outlive what it lends.
  Memory take(size_t bytes);

 private:
  struct Idle {
    Memory memory;
    size_t bytes;
  };

  size_t budget_;
  Allocate allocate_;
  size_t lent_ = 0;
  size_t held_ = 0;  // Lent or idle.
  size_t blocks_ = 0;
  std::vector<Idle> idle_;
};

}  // namespace rushlight
