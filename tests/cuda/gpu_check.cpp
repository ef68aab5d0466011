// On a real GPU: the tests that do not need the shim, then the speeds of Qwen3-8B's shape.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "backend/cuda/driver.h"
#include "cuda/random_model.h"

int main(int count, char** arguments) {
  using namespace rushlight;
  testing::InitGoogleTest(&count, arguments);
  try {
    fmt::print("{}\n", std::unique_ptr<cuda::Driver>(cuda::rushlight_open_cuda(0))->properties().name);
    if (RUN_ALL_TESTS() != 0) return 1;
    print_speeds({}, 2048, 128);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "gpu-check: {}\n", error.what());
    return 1;
  }
}
