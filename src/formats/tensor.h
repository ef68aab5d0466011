#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/mapped_file.h"
#include "formats/weight_type.h"

namespace rushlight {

// Weights where they lie, in row-major order.
struct Tensor {
  WeightType type = WeightType::kF32;
  std::vector<std::int64_t> shape;  // Outermost dimension first.
  std::span<const std::byte> bytes;
  std::shared_ptr<const MappedFile> file;  // Keeps `bytes` alive; null if the caller does.

  // The tensor at `offset` in a file. Fails unless its shape suits its type and it lies within the file.
  static Tensor in_file(std::shared_ptr<const MappedFile> file, std::uint64_t offset, WeightType type,
                        std::vector<std::int64_t> shape);

  // As a matrix: the last dimension, and all the others together.
  int columns() const { return shape.empty() ? 1 : static_cast<int>(shape.back()); }
  int rows() const { return static_cast<int>(bytes.size() / row_bytes()); }
  size_t row_bytes() const { return layout_of(type).bytes_for(columns()); }
  const std::byte* row(int index) const { return bytes.data() + index * row_bytes(); }

  Tensor slice_rows(int first, int count) const;
  std::vector<float> to_floats() const;
  // Lets go of the file's pages under this tensor, once it has been copied.
  void release() const;
};

}  // namespace rushlight
