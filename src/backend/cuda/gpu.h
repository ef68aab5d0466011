#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "backend/backend.h"

namespace rushlight::cuda {

constexpr int kMaxGpus = 64;

// A GPU that has passed the self-test.
struct Gpu {
  std::filesystem::path module;
  int index = 0;
  std::string name;
  std::uint64_t free_bytes = 0;  // Less the weights that this process has yet to send there.

  // Fails, saying why, if there is none with that index. It leaves this process free to fork.
  static Gpu find(int index);
  // The same, but it starts CUDA in this process.
  static Gpu examine(const std::filesystem::path& module, int index);

  std::unique_ptr<Backend> make_backend(int threads) const;
};

}  // namespace rushlight::cuda
