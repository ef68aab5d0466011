#pragma once

#include <memory>
#include <span>
#include <string>

#include "backend/cuda/kernels.h"

namespace rushlight::cuda {

// All that the module does: one stream of work on one GPU. Calls that fail throw Error.
class Driver {
 public:
  struct Properties {
    std::string name;
    int multiprocessors = 0;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
  };
  enum class Side { kDevice, kPinnedHost };
  using Graph = void*;

  virtual ~Driver() = default;
  virtual Properties properties() = 0;

  // Null if there is no room. Memory on the device is zeroed, in the stream's order.
  virtual std::byte* allocate(Side side, size_t bytes) = 0;
  virtual void free(Side side, std::byte* memory) = 0;

  // These three return before the work is done.
  virtual void copy(void* out, const void* in, size_t bytes) = 0;
  virtual void run(std::span<const Launch> launches) = 0;
  virtual void replay(Graph graph) = 0;
  virtual void wait() = 0;

  // Runs nothing.
  virtual Graph capture(std::span<const Launch> launches) = 0;
  virtual void destroy(Graph graph) = 0;
};

// The module's one symbol. The caller owns the result.
extern "C" [[gnu::visibility("default")]] Driver* rushlight_open_cuda(int index);

}  // namespace rushlight::cuda
