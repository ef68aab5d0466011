#pragma once

#include <algorithm>
#include <cstring>

#include "backend/backend.h"

namespace rushlight {

// What every back end whose memory is the host's has in common.
class HostBackend : public Backend {
 public:
  Memory allocate(size_t bytes) override { return allocate_pages(bytes); }

  Vector prepare_vector(std::span<const float> values) override {
    const Memory memory = allocate(values.size_bytes());
    auto* data = reinterpret_cast<float*>(memory.get());
    std::ranges::copy(values, data);
    return {memory, data};
  }

  void upload(Rows out, const float* host) override {
    for (int row = 0; row < out.count; ++row) {
      std::copy_n(host + static_cast<size_t>(row) * out.width, out.width, out[row]);
    }
  }

  Rows download(Rows in) override { return in; }

  void copy(std::byte* out, const std::byte* in, size_t bytes) override { std::memcpy(out, in, bytes); }

  void clamp(Rows out, Rows in, float low, float high) override {
    for (int row = 0; row < in.count; ++row) {
      std::transform(in[row], in[row] + in.width, out[row],
                     [=](float value) { return std::min(std::max(value, low), high); });
    }
  }

  void keep(Rows activations, std::span<const int> rows) override {
    for (int kept = 0; const int row : rows) {
      std::memmove(activations[kept++], activations[row], activations.width * sizeof(float));
    }
  }
};

}  // namespace rushlight
