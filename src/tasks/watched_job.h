#pragma once

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "engine/job.h"

namespace rushlight {

// A job whose caller waits for what the engine's thread produces.
class WatchedJob : public Job {
 public:
  enum class Event { kNews, kEnd };

  // Whether there is something to read, or the job has ended, waiting up to `timeout` for that.
  bool wait(std::chrono::milliseconds timeout) {
    std::unique_lock lock = lock_as_reader();
    return changed_.wait_for(lock, timeout, [&] { return ended_ || has_news(); });
  }

  // Calls `ready` once, under the lock, when the event has happened. The end counts as news.
  void watch(Event event, std::function<void()> ready) {
    const std::unique_lock lock = lock_as_reader();
    awaits_end_ = event == Event::kEnd;
    ready_ = std::move(ready);
    if (ended_ || (!awaits_end_ && has_news())) wake_reader();
  }

  void end(std::exception_ptr error) noexcept override {
    const std::lock_guard lock(mutex_);
    ended_ = true;
    error_ = std::move(error);
    wake_reader();
  }

  // Waits for the end, and throws the job's error if it had one.
  void join(const Poll& poll) {
    std::unique_lock lock = lock_as_reader();
    awaits_end_ = true;
    while (!changed_.wait_for(lock, std::chrono::milliseconds(100), [&] { return ended_; })) {
      lock.unlock();
      if (poll) poll();
      lock.lock();
    }
    if (error_) std::rethrow_exception(error_);
  }

 protected:
  virtual bool has_news() const { return false; }

  // Call with the mutex held.
  void wake_reader() {
    changed_.notify_all();
    if (ready_) std::exchange(ready_, nullptr)();
  }

  std::unique_lock<std::mutex> lock_as_reader() {
    if (getpid() != process_) {
      fail("this request began before fork(), and goes on only in the parent process");
    }
    return std::unique_lock(mutex_);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool ended_ = false;
  bool awaits_end_ = false;  // Then the reader need not be woken for each piece of news.

 private:
  std::function<void()> ready_;
  std::exception_ptr error_;
  pid_t process_ = getpid();
};

}  // namespace rushlight
