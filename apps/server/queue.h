#pragma once

#include <fmt/core.h>

#include <atomic>

#include "http/errors.h"

namespace rushlight::server {

// Bounds the work that has been accepted and not finished. The engines put it in order.
class Queue {
 public:
  // One request's places, which it gives back when it ends.
  class Places {
   public:
    explicit Places(Queue& queue) : queue_(queue) {}
    Places(const Places&) = delete;
    Places& operator=(const Places&) = delete;
    ~Places() { queue_.taken_ -= held_; }

    // Holds `count` in all, or refuses the request.
    void hold(size_t count) {
      if (count > queue_.capacity_) {
        throw Error(
            fmt::format("the request asks for {} replies, but the limit is {}", count, queue_.capacity_));
      }
      size_t taken = queue_.taken_;
      do {
        if (taken - held_ + count > queue_.capacity_) {
          throw HttpError(429, fmt::format("the queue of {} requests is full", queue_.capacity_),
                          "queue_full");
        }
      } while (!queue_.taken_.compare_exchange_weak(taken, taken - held_ + count));
      held_ = count;
    }

   private:
    Queue& queue_;
    size_t held_ = 0;
  };

  explicit Queue(size_t capacity) : capacity_(capacity) {}

  size_t taken() const { return taken_; }
  size_t capacity() const { return capacity_; }

 private:
  size_t capacity_;
  std::atomic<size_t> taken_ = 0;
};

}  // namespace rushlight::server
