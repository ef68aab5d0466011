#include "backend/cuda/weights.h"

#include "backend/cpu/packed_matrix.h"

namespace rushlight::cuda {
namespace {

// A Vector's deleter, which is where a shared_ptr can hold more than its pointer.
struct Copies {
  std::vector<float> host;
  Memory device;

  void operator()(const float*) const {}
};

}  // namespace

DeviceMatrix::DeviceMatrix(const Tensor& tensor, Backend::Use use, int threads, std::atomic<size_t>& unsent)
    : tensor_(tensor), use_{.quantize = use.quantize}, threads_(threads), unsent_(unsent) {
  slices = tensor.slices();
  rows = tensor.rows() / slices;
  columns = tensor.columns();
  unsent_ += bytes_for(tensor_, use_);
}

DeviceMatrix::~DeviceMatrix() {
  if (!memory_) unsent_ -= bytes_for(tensor_, use_);
}

// A table is packed like any other matrix, since the GPU cannot read the file.
size_t DeviceMatrix::bytes_for(const Tensor& tensor, Backend::Use use) {
  return cpu::PackedMatrix::bytes_for(tensor, {.quantize = use.quantize});
}

Strips DeviceMatrix::strips(Queue& queue) const {
  if (!memory_) {
    const cpu::PackedMatrix packed(tensor_, use_, threads_);
    const size_t bytes = bytes_for(tensor_, use_);
    memory_ = queue.send({packed.strip(0), bytes});
    strips_ = {memory_.get(), bytes / slices / packed.strips(), packed.type(), rows};
    unsent_ -= bytes;
  }
  return strips_;
}

Vector make_vector(std::span<const float> values) {
  Vector owner(nullptr, Copies{{values.begin(), values.end()}});
  return {owner, std::get_deleter<Copies>(owner)->host.data()};
}

const float* on_device(Queue& queue, const Vector& vector) {
  if (!vector) return nullptr;
  Copies& copies = *std::get_deleter<Copies>(vector);
  if (!copies.device) copies.device = queue.send(std::as_bytes(std::span(copies.host)));
  return reinterpret_cast<const float*>(copies.device.get()) + (vector.get() - copies.host.data());
}

}  // namespace rushlight::cuda
