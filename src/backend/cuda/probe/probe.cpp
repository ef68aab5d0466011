// Tries a GPU on behalf of Gpu::find: probe MODULE INDEX

#include <fmt/core.h>
#include <unistd.h>

#include "backend/cuda/gpu.h"
#include "base/error.h"

int main(int count, char** arguments) {
  using rushlight::cuda::Gpu;
  alarm(60);  // A driver in a bad state may never answer.
  try {
    const int index = count == 3 ? std::stoi(arguments[2]) : -1;
    if (index < 0 || index >= rushlight::cuda::kMaxGpus) rushlight::fail("usage: probe MODULE INDEX");
    const Gpu gpu = Gpu::examine(arguments[1], index);
    fmt::print("ok {} {}\n", gpu.free_bytes, gpu.name);
    return 0;
  } catch (const std::exception& error) {
    fmt::print("{}\n", error.what());
    return 1;
  }
}
