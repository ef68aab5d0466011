#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/mapped_file.h"
#include "formats/weight_type.h"

namespace rushlight {

// Weights where they lie, in row-major order; or a recipe that makes their rows when they are read.
struct Tensor {
  using MakeRows = std::function<void(int first, int count, std::byte* out)>;

  WeightType type = WeightType::kF32;
  std::vector<std::int64_t> shape;         // Outermost dimension first.
  std::span<const std::byte> bytes;        // With a recipe, those that it reads, if they are its alone.
  std::shared_ptr<const MappedFile> file;  // Keeps `bytes` alive; null if the caller does.
  MakeRows recipe;

  // The tensor at `offset` in a file. Fails unless its shape suits its type and it lies within the file.
  static Tensor in_file(std::shared_ptr<const MappedFile> file, std::uint64_t offset, WeightType type,
                        std::vector<std::int64_t> shape);

  // As a matrix: the last dimension, and all the others together.
  int columns() const { return shape.empty() ? 1 : static_cast<int>(shape.back()); }
  int rows() const;
  // As a stack of matrices, such as one for each expert.
  int slices() const { return shape.size() == 3 ? static_cast<int>(shape[0]) : 1; }
  size_t row_bytes() const { return layout_of(type).bytes_for(columns()); }

  // The rows' bytes: in place if they exist, and otherwise made in `buffer`.
  const std::byte* read_rows(int first, int count, std::vector<std::byte>& buffer) const;
  void copy_rows(int first, int count, std::byte* out) const;
  std::vector<float> to_floats() const;

  // Lets go of the file's pages under this tensor, once it has been copied.
  void release() const;
};

// Fails unless a tensor could have this shape, and returns its number of values.
std::int64_t checked_size(const std::vector<std::int64_t>& shape);

}  // namespace rushlight
