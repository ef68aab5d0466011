#include "engine/engine.h"

#include <pthread.h>

#include <chrono>
#include <set>

#include "base/background_thread.h"

namespace rushlight {

// Holds every engine between two steps while the process forks, so that the child gets them whole.
class ForkGuard {
 public:
  static ForkGuard& instance() {
    static ForkGuard* const guard = [] {
      pthread_atfork([] { instance().before(); }, [] { instance().in_parent(); },
                     [] { instance().in_child(); });
      return new ForkGuard;
    }();
    return *guard;
  }

  void add(Engine* engine) {
    const std::lock_guard lock(mutex_);
    engines_.insert(engine);
  }

  void remove(Engine* engine) {
    const std::lock_guard lock(mutex_);
    engines_.erase(engine);
  }

 private:
  void before() {
    mutex_.lock();
    for (Engine* engine : engines_) {
      std::unique_lock lock(engine->mutex_);
      engine->paused_ = true;
      engine->changed_.wait(lock, [&] { return !engine->stepping_; });
      engine->paused_ = false;
      lock.release();
    }
  }

  void in_parent() {
    for (Engine* engine : engines_) {
      engine->mutex_.unlock();
      engine->changed_.notify_all();
    }
    mutex_.unlock();
  }

  // Whatever the parent's other threads held or waited on is replaced or kept for ever, never destroyed.
  void in_child() {
    for (Engine* engine : engines_) {
      for (auto& job : engine->scheduler_.release_jobs()) orphans_.push_back(std::move(job));
      for (auto& job : std::exchange(engine->arrivals_, {})) orphans_.push_back(std::move(job));
      std::construct_at(&engine->thread_);
      std::construct_at(&engine->changed_);
      engine->mutex_.unlock();
    }
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::set<Engine*> engines_;
  std::vector<std::shared_ptr<Job>> orphans_;
};

Engine::Engine(Decoder& decoder, Backend& backend, Scheduler::Limits limits)
    : decoder_(decoder),
      scheduler_(decoder.cache_shape(), limits,
                 {.allocate = std::bind_front(&Backend::allocate, &backend),
                  .copy = std::bind_front(&Backend::copy, &backend)}) {
  ForkGuard::instance().add(this);
}

Engine::~Engine() {
  ForkGuard::instance().remove(this);
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Engine::submit(std::shared_ptr<Job> job) {
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable()) thread_ = start_background_thread([this] { serve(); });
  arrivals_.push_back(std::move(job));
  changed_.notify_all();
}

void Engine::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || (!paused_ && !(arrivals_.empty() && scheduler_.idle())); });
    if (stopping_) return;
    stepping_ = true;
    auto arrivals = std::exchange(arrivals_, {});
    lock.unlock();
    step(std::move(arrivals));
    lock.lock();
    stepping_ = false;
    changed_.notify_all();
  }
}

void Engine::step(std::vector<std::shared_ptr<Job>> arrivals) {
  try {
    for (; !arrivals.empty(); arrivals.erase(arrivals.begin())) scheduler_.add(arrivals.front());
    const Batch& batch = scheduler_.plan();
    if (batch.rows() == 0) return;
    const auto start = std::chrono::steady_clock::now();
    const auto logits = decoder_.forward(batch, [&] { return !stopping_ && scheduler_.step_wanted(); });
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    logits ? scheduler_.commit(*logits, seconds.count()) : scheduler_.abandon(nullptr);
  } catch (...) {
    for (const auto& job : arrivals) job->end(std::current_exception());
    scheduler_.abandon(std::current_exception());
  }
}

}  // namespace rushlight
