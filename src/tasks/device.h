#pragma once

#include <optional>
#include <string>

#include "backend/backend.h"
#include "rushlight/options.h"

namespace rushlight {

// Where a model runs, and the memory that it may fill there.
struct Placement {
  // The GPU that the options name, or for "auto" the first, if it works. Otherwise the CPU.
  Placement(const LoadOptions& options, int threads);

  // For "auto", moves from a GPU that lacks `bytes` to the CPU. The model must then be measured again.
  bool leaves_gpu_for(std::uint64_t bytes, const LoadOptions& options);
  bool on_gpu() const { return device != "cpu"; }

  int threads;
  std::string device;  // "cpu" or "cuda:N".
  std::string device_reason;
  std::uint64_t budget = 0;
  std::unique_ptr<Backend> backend;

 private:
  void use_cpu(const LoadOptions& options, std::string reason);
  void use_gpu(const LoadOptions& options, int index);
};

// Which GPU "cuda" or "cuda:N" names; nothing for "auto" and "cpu". Fails for any other text.
std::optional<int> gpu_named(std::string_view device);

}  // namespace rushlight
