#include "formats/tensor.h"

#include <fmt/ranges.h>

#include <climits>
#include <cstring>

#include "base/error.h"
#include "formats/dequantize.h"

namespace rushlight {

std::int64_t checked_size(const std::vector<std::int64_t>& shape) {
  std::int64_t values = 1;
  for (const std::int64_t size : shape) {
    if (values > INT_MAX || size <= 0 || size > INT_MAX / 2) fail("the shape {} is impossible", shape);
    values *= size;
  }
  return values;
}

Tensor Tensor::in_file(std::shared_ptr<const MappedFile> file, std::uint64_t offset, WeightType type,
                       std::vector<std::int64_t> shape) {
  const BlockLayout& layout = layout_of(type);
  const std::uint64_t size = layout.bytes_for(checked_size(shape));
  if (const std::int64_t columns = shape.empty() ? 1 : shape.back(); columns % layout.values != 0) {
    fail("its rows have {} values, but {} needs a multiple of {}", columns, layout.name, layout.values);
  }
  const std::span<const std::byte> whole = file->bytes();
  if (offset > whole.size() || size > whole.size() - offset) {
    fail("the file is cut off: it has {} bytes, and this tensor ends at byte {}", whole.size(),
         offset + size);
  }
  return {type, std::move(shape), whole.subspan(offset, size), std::move(file)};
}

int Tensor::rows() const { return static_cast<int>(checked_size(shape) / columns()); }

const std::byte* Tensor::read_rows(int first, int count, std::vector<std::byte>& buffer) const {
  if (!recipe) return bytes.data() + first * row_bytes();
  buffer.resize(count * row_bytes());
  recipe(first, count, buffer.data());
  return buffer.data();
}

void Tensor::copy_rows(int first, int count, std::byte* out) const {
  if (recipe) return recipe(first, count, out);
  std::memcpy(out, bytes.data() + first * row_bytes(), count * row_bytes());
}

std::vector<float> Tensor::to_floats() const {
  std::vector<float> values(checked_size(shape));
  std::vector<std::byte> buffer;
  dequantize(type, read_rows(0, rows(), buffer), values);
  return values;
}

void Tensor::release() const {
  if (file) file->release(bytes);
}

}  // namespace rushlight
