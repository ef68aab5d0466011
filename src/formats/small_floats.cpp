#include "formats/small_floats.h"

#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <cstring>

#include "base/arithmetic.h"
#include "base/error.h"

namespace rushlight {
namespace {

const std::array<float, 256> kFloat8Values = [] {
  std::array<float, 256> values{};
  for (int code = 0; code < 128; ++code) {
    const int exponent = code >> 3;
    values[code] = code == 127 ? NAN
                               : std::ldexp(static_cast<float>((code & 7) + (exponent > 0 ? 8 : 0)),
                                            std::max(exponent, 1) - 10);
    values[code + 128] = -values[code];
  }
  return values;
}();

}  // namespace

Tensor from_float8(const ByteArray& codes, const Tensor& scales, int tile_rows, int tile_columns) {
  Tensor tensor{.shape = codes.shape, .bytes = codes.bytes, .file = codes.file};
  const int columns = tensor.columns();
  const int rows = tensor.rows() / tensor.slices();
  const std::int64_t count = checked_size(scales.shape);
  if (count == tensor.slices() ||
      (count == tensor.rows() && (scales.columns() == 1 || scales.shape.size() == 1))) {
    tile_rows = count == tensor.slices() ? rows : 1;
    tile_columns = columns;
  }
  const int across = divide_up(columns, tile_columns);
  const int down = divide_up(rows, tile_rows);
  if (count != std::int64_t{tensor.slices()} * down * across) {
    fail("its scales have the shape {}, which does not suit {} in tiles of {} by {}", scales.shape,
         codes.shape, tile_rows, tile_columns);
  }
  tensor.recipe = [=, factors = std::make_shared<const std::vector<float>>(scales.to_floats())](
                      int first, int wanted, std::byte* out) {
    for (int row = first; row < first + wanted; ++row) {
      const std::byte* from = &codes.bytes[static_cast<size_t>(row) * columns];
      const float* factor =
          &(*factors)[static_cast<size_t>(row / rows * down + row % rows / tile_rows) * across];
      for (int start = 0; start < columns; start += tile_columns, ++factor) {
        for (int column = start; column < std::min(columns, start + tile_columns);
             ++column, out += sizeof(float)) {
          const float value = kFloat8Values[static_cast<int>(from[column])] * *factor;
          std::memcpy(out, &value, sizeof value);
        }
      }
    }
  };
  return tensor;
}

Tensor from_float4(const ByteArray& codes, const ByteArray& scales) {
  constexpr int kCodeBytes = 16;
  std::vector<std::int64_t> expected = scales.shape;
  expected.push_back(kCodeBytes);
  if (scales.shape.empty() || codes.shape != expected) {
    fail("its scales have the shape {}, which does not suit {}", scales.shape, codes.shape);
  }
  Tensor tensor{.type = WeightType::kMXFP4, .shape = scales.shape, .bytes = codes.bytes, .file = codes.file};
  const auto blocks = static_cast<size_t>(tensor.shape.back());
  tensor.shape.back() *= 2 * kCodeBytes;
  // Here a byte holds two neighbours; in GGUF's block, values 16 apart.
  tensor.recipe = [=](int first, int count, std::byte* out) {
    for (size_t block = first * blocks; block < (first + count) * blocks; ++block) {
      const auto code = [&](int index) {
        return codes.bytes[block * kCodeBytes + index / 2] >> (index % 2 * 4) & std::byte{15};
      };
      *out++ = scales.bytes[block];
      for (int index = 0; index < kCodeBytes; ++index) *out++ = code(index) | code(index + kCodeBytes) << 4;
    }
  };
  return tensor;
}

}  // namespace rushlight
