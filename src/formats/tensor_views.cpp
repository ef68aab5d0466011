#include "formats/tensor_views.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "formats/dequantize.h"

namespace rushlight {
namespace {

// A tensor whose rows are made one at a time.
template <class MakeRow>
Tensor by_rows(WeightType type, std::vector<std::int64_t> shape, const MakeRow& make_row) {
  Tensor tensor{.type = type, .shape = std::move(shape)};
  tensor.recipe = [make_row, row_bytes = tensor.row_bytes()](int first, int count, std::byte* out) {
    for (int row = 0; row < count; ++row) make_row(first + row, out + row * row_bytes);
  };
  return tensor;
}

Tensor as_floats(const Tensor& source) {
  return by_rows(WeightType::kF32, source.shape, [source](int row, std::byte* out) {
    std::memcpy(out, slice_rows(source, row, 1).to_floats().data(), source.columns() * sizeof(float));
  });
}

}  // namespace

Tensor from_floats(std::vector<std::int64_t> shape, std::vector<float> values) {
  const auto columns = static_cast<size_t>(shape.back());
  const auto kept = std::make_shared<const std::vector<float>>(std::move(values));
  return {.shape = std::move(shape), .recipe = [=](int first, int count, std::byte* out) {
            std::memcpy(out, kept->data() + first * columns, count * columns * sizeof(float));
          }};
}

Tensor slice_rows(const Tensor& source, int first, int count) {
  Tensor slice{.type = source.type, .shape = {count, source.columns()}};
  if (source.recipe) {
    slice.recipe = [source, first](int from, int rows, std::byte* out) {
      source.recipe(first + from, rows, out);
    };
  } else {
    slice.bytes = source.bytes.subspan(first * source.row_bytes(), count * source.row_bytes());
    slice.file = source.file;
  }
  return slice;
}

Tensor every(const Tensor& source, int period, int first, int count) {
  return by_rows(
      source.type, {source.rows() / period * count, source.columns()},
      [=](int row, std::byte* out) { source.copy_rows(row / count * period + first + row % count, 1, out); });
}

Tensor stacked(std::vector<Tensor> parts) {
  if (!std::ranges::all_of(parts, [&](const Tensor& part) { return part.type == parts[0].type; })) {
    std::ranges::transform(parts, parts.begin(), as_floats);
  }
  std::vector<int> starts = {0};
  for (const Tensor& part : parts) starts.push_back(starts.back() + part.rows());
  const auto shared = std::make_shared<const std::vector<Tensor>>(std::move(parts));
  return by_rows(shared->front().type, {starts.back(), shared->front().columns()},
                 [shared, starts](int row, std::byte* out) {
                   const auto part = std::ranges::upper_bound(starts, row) - starts.begin() - 1;
                   (*shared)[part].copy_rows(row - starts[part], 1, out);
                 });
}

Tensor in_slices(Tensor source, int slices) {
  source.shape = {slices, source.rows() / slices, source.columns()};
  return source;
}

Tensor transposed(const Tensor& source) {
  const int height = source.rows() / source.slices();
  const int width = source.columns();
  Tensor result{.shape = source.shape};
  std::swap(result.shape.end()[-1], result.shape.end()[-2]);
  result.recipe = [=](int first, int count, std::byte* out) {
    const BlockLayout& layout = layout_of(source.type);
    std::vector<std::byte> buffer;
    std::vector<float> band;  // The blocks of one source row that hold the wanted columns.
    for (int done = 0, run = 0; done < count; done += run) {
      const int column = (first + done) % width;
      const int skipped = column % layout.values;
      run = std::min(count - done, width - column);
      band.resize(round_up(skipped + run, layout.values));
      for (int row = 0; row < height; ++row) {
        dequantize(
            source.type,
            source.read_rows((first + done) / width * height + row, 1, buffer) + layout.bytes_for(column),
            band);
        for (int index = 0; index < run; ++index) {
          std::memcpy(out + (static_cast<size_t>(done + index) * height + row) * sizeof(float),
                      &band[skipped + index], sizeof(float));
        }
      }
    }
  };
  return result;
}

}  // namespace rushlight
