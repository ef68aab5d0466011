#include "gil.h"

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace rushlight::python {
namespace {

thread_local PyThreadState* released_state = nullptr;

[[noreturn]] void park() {
  while (true) pause();
}

void release() { released_state = PyEval_SaveThread(); }

void acquire() {
  try {
    PyEval_RestoreThread(released_state);
  } catch (const abi::__forced_unwind&) {
    park();
  }
}

}  // namespace

ReleaseGil::ReleaseGil() { release(); }

ReleaseGil::~ReleaseGil() { acquire(); }

void with_gil(const std::function<void()>& work) {
  acquire();
  try {
    work();
  } catch (const abi::__forced_unwind&) {
    park();  // Python code gives up the GIL and asks for it again as it runs.
  } catch (...) {
    release();
    throw;
  }
  release();
}

void check_signals() {
  with_gil([] {
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  });
}

}  // namespace rushlight::python
