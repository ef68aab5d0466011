#include "formats/tensor.h"

#include <fmt/ranges.h>

#include <climits>

#include "base/error.h"
#include "formats/dequantize.h"

namespace rushlight {

Tensor Tensor::in_file(std::shared_ptr<const MappedFile> file, std::uint64_t offset, WeightType type,
                       std::vector<std::int64_t> shape) {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  for (const std::int64_t size : shape) {
    rows *= columns;
    columns = size;
    if (rows > INT_MAX || size <= 0 || size > INT_MAX / 2) fail("the shape {} is impossible", shape);
  }
  const BlockLayout& layout = layout_of(type);
  if (columns % layout.values != 0) {
    fail("its rows have {} values, but {} needs a multiple of {}", columns, layout.name, layout.values);
  }
  const std::uint64_t size = layout.bytes_for(rows * columns);
  const std::span<const std::byte> whole = file->bytes();
  if (offset > whole.size() || size > whole.size() - offset) {
    fail("the file is cut off: it has {} bytes, and this tensor ends at byte {}", whole.size(),
         offset + size);
  }
  return {type, std::move(shape), whole.subspan(offset, size), std::move(file)};
}

Tensor Tensor::slice_rows(int first, int count) const {
  return {type, {count, columns()}, bytes.subspan(first * row_bytes(), count * row_bytes()), file};
}

std::vector<float> Tensor::to_floats() const {
  std::vector<float> values(static_cast<size_t>(rows()) * columns());
  dequantize(type, bytes.data(), values);
  return values;
}

void Tensor::release() const {
  if (file) file->release(bytes);
}

}  // namespace rushlight
