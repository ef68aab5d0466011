// Work runs as a coroutine on the calling thread, with a stack of its own. To let Ruby handle an interrupt
// it steps out, and afterwards it goes on or is unwound. (rb_thread_call_with_gvl would be simpler, but it
// may raise as it returns, through the frames of the work.) Nor does the work depend on a Fiber's small
// stack.

#include "gvl.h"

#include <ruby/thread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <atomic>
#include <iterator>
#include <new>

#include "boundary.h"

namespace rushlight::ruby {
namespace {

// Mapping one takes as long as a short call, so a few are kept. Made and destroyed under the GVL.
class Stack {
 public:
  Stack() {
    if (spare_count_ > 0) {
      memory_ = spares_[--spare_count_];
      return;
    }
    memory_ = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory_ == MAP_FAILED) throw std::bad_alloc();
    mprotect(memory_, kGuardBytes, PROT_NONE);
  }
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack() {
    if (spare_count_ < std::size(spares_)) {
      spares_[spare_count_++] = memory_;
    } else {
      munmap(memory_, kBytes);
    }
  }

  stack_t description() const { return {.ss_sp = memory_, .ss_size = kBytes}; }

 private:
  static constexpr size_t kBytes = 8 << 20;
  static constexpr size_t kGuardBytes = 64 << 10;
  static inline void* spares_[16];
  static inline size_t spare_count_ = 0;

  void* memory_;
};

class Call {
 public:
  explicit Call(const std::function<void()>& work) : work_(work) {
    getcontext(&inside_);
    inside_.uc_stack = stack_.description();
    inside_.uc_link = &outside_;
    makecontext(&inside_, begin, 0);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    abandoned_ = true;
    if (state_ == State::kBegun) resume(this);
  }

  void run() {
    while (true) {
      // This never raises. It does not call `resume` if an interrupt is already waiting.
      rb_nogvl(resume, this, interrupt, this, RB_NOGVL_INTR_FAIL | RB_NOGVL_UBF_ASYNC_SAFE);
      if (state_ == State::kDone) break;
      protect([] {
        rb_thread_check_ints();
        return Qnil;
      });
    }
    if (error_) std::rethrow_exception(error_);
  }

  static void poll() {
    Call& call = *current_;
    if (!call.abandoned_ && call.interrupted_.exchange(false)) swapcontext(&call.inside_, &call.outside_);
    if (call.abandoned_) throw Abandoned();
  }

 private:
  enum class State { kNew, kBegun, kDone };
  struct Abandoned {};

  static void begin() {
    Call& call = *current_;
    call.state_ = State::kBegun;
    try {
      call.work_();
    } catch (...) {
      call.error_ = std::current_exception();
    }
    call.state_ = State::kDone;
  }

  static void* resume(void* call) {
    current_ = static_cast<Call*>(call);
    swapcontext(&current_->outside_, &current_->inside_);
    return nullptr;
  }

  // Runs on any thread, or in a signal handler.
  static void interrupt(void* call) { static_cast<Call*>(call)->interrupted_ = true; }

  static inline thread_local Call* current_ = nullptr;

  const std::function<void()>& work_;
  Stack stack_;
  ucontext_t inside_;
  ucontext_t outside_;
  State state_ = State::kNew;
  std::atomic<bool> interrupted_ = false;
  bool abandoned_ = false;
  std::exception_ptr error_;
};

}  // namespace

void without_gvl(const std::function<void()>& work) { Call(work).run(); }

void check_interrupts() { Call::poll(); }

}  // namespace rushlight::ruby
