#pragma once

#include <atomic>

#include "backend/backend.h"
#include "backend/cuda/queue.h"

// Weights go to the GPU when an op first reads them, so loading a model does not start CUDA.
namespace rushlight::cuda {

class DeviceMatrix final : public Matrix {
 public:
  // `unsent` counts its bytes until they are on the GPU.
  DeviceMatrix(const Tensor& tensor, Backend::Use use, int threads, std::atomic<size_t>& unsent);
  ~DeviceMatrix() override;

  static size_t bytes_for(const Tensor& tensor, Backend::Use use);

  Strips strips(Queue& queue) const;

 private:
  Tensor tensor_;
  Backend::Use use_;
  int threads_;
  std::atomic<size_t>& unsent_;
  mutable Memory memory_;
  mutable Strips strips_{};
};

inline Strips on_device(Queue& queue, const Matrix& matrix) {
  return static_cast<const DeviceMatrix&>(matrix).strips(queue);
}

// The result points to a copy on the host, and carries the one on the device with it.
Vector make_vector(std::span<const float> values);
// `vector` is null, or shares its ownership with one from `make_vector`.
const float* on_device(Queue& queue, const Vector& vector);

}  // namespace rushlight::cuda
