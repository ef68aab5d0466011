#pragma once

#include <functional>

// Once Python is shutting down, it ends any daemon thread that asks for the GIL by unwinding its stack,
// which aborts the process at the first destructor. These park such a thread instead, so every binding
// uses them and not nanobind's guards.
namespace rushlight::python {

// Other Python threads run while one of these lives.
class ReleaseGil {
 public:
  ReleaseGil();
  ReleaseGil(const ReleaseGil&) = delete;
  ReleaseGil& operator=(const ReleaseGil&) = delete;
  ~ReleaseGil();
};

// Takes the GIL back for `work`, on a thread that is inside a ReleaseGil.
void with_gil(const std::function<void()>& work);

// Raises KeyboardInterrupt after Ctrl-C, on a thread that is inside a ReleaseGil.
void check_signals();

}  // namespace rushlight::python
