#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "engine/scheduler.h"
#include "models/decoder.h"

namespace rushlight {

// Runs one model's steps on a thread of its own, which starts with the first job and sleeps when idle.
// In the child of a fork, the jobs that were in flight are gone and new ones work.
class Engine {
 public:
  // The decoder and the back end must outlive the engine.
  Engine(Decoder& decoder, Backend& backend, Scheduler::Limits limits);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  // Waits for the current layer.
  ~Engine();

  int longest_sequence(int context) const { return scheduler_.longest_sequence(context); }
  void submit(std::shared_ptr<Job> job);

 private:
  friend class ForkGuard;

  void serve();
  void step(std::vector<std::shared_ptr<Job>> arrivals);

  Decoder& decoder_;
  Scheduler scheduler_;  // Only the engine's thread changes it.

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::shared_ptr<Job>> arrivals_;
  bool stepping_ = false;
  bool paused_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace rushlight
