#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace rushlight {

// Runs one model's steps on a thread of its own, which starts with the first request and sleeps when idle.
// In the child of a fork, the requests that were in flight are gone and new ones work.
class StepThread {
 public:
  using Requests = std::vector<std::shared_ptr<void>>;

  // Its calls never overlap.
  class Work {
   public:
    virtual bool idle() const = 0;
    virtual void step(Requests arrivals) noexcept = 0;
    // Hands over every request without touching it, since its caller may have held a lock during the fork.
    virtual Requests release() = 0;

   protected:
    ~Work() = default;
  };

  explicit StepThread(Work& work);
  StepThread(const StepThread&) = delete;
  StepThread& operator=(const StepThread&) = delete;
  // Waits for the current step, which can ask `stopping` to end early.
  ~StepThread();

  void submit(std::shared_ptr<void> request);
  bool stopping() const { return stopping_; }

 private:
  friend class ForkGuard;

  void serve();

  Work& work_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Requests arrivals_;
  bool stepping_ = false;
  bool paused_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace rushlight
