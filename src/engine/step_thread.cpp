#include "engine/step_thread.h"

#include <pthread.h>

#include <set>
#include <utility>

#include "base/background_thread.h"

namespace rushlight {

// Holds every model between two steps while the process forks, so that the child gets them whole.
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

  void add(StepThread* thread) {
    const std::lock_guard lock(mutex_);
    threads_.insert(thread);
  }

  void remove(StepThread* thread) {
    const std::lock_guard lock(mutex_);
    threads_.erase(thread);
  }

 private:
  void before() {
    mutex_.lock();
    for (StepThread* thread : threads_) {
      std::unique_lock lock(thread->mutex_);
      thread->paused_ = true;
      thread->changed_.wait(lock, [&] { return !thread->stepping_; });
      thread->paused_ = false;
      lock.release();
    }
  }

  void in_parent() {
    for (StepThread* thread : threads_) {
      thread->mutex_.unlock();
      thread->changed_.notify_all();
    }
    mutex_.unlock();
  }

  // Whatever the parent's other threads held or waited on is replaced or kept for ever, never destroyed.
  void in_child() {
    for (StepThread* thread : threads_) {
      for (auto& request : thread->work_.release()) orphans_.push_back(std::move(request));
      for (auto& request : std::exchange(thread->arrivals_, {})) orphans_.push_back(std::move(request));
      std::construct_at(&thread->thread_);
      std::construct_at(&thread->changed_);
      thread->mutex_.unlock();
    }
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::set<StepThread*> threads_;
  StepThread::Requests orphans_;
};

StepThread::StepThread(Work& work) : work_(work) { ForkGuard::instance().add(this); }

StepThread::~StepThread() {
  ForkGuard::instance().remove(this);
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void StepThread::submit(std::shared_ptr<void> request) {
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable()) thread_ = start_background_thread([this] { serve(); });
  arrivals_.push_back(std::move(request));
  changed_.notify_all();
}

void StepThread::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || (!paused_ && !(arrivals_.empty() && work_.idle())); });
    if (stopping_) return;
    stepping_ = true;
    auto arrivals = std::exchange(arrivals_, {});
    lock.unlock();
    work_.step(std::move(arrivals));
    lock.lock();
    stepping_ = false;
    changed_.notify_all();
  }
}

}  // namespace rushlight
