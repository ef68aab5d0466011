#pragma once

#include "formats/tensor.h"

// The quantized tensors of safetensors files, which keep their codes and their scales apart.
namespace rushlight {

// An array of single bytes in a file.
struct ByteArray {
  std::vector<std::int64_t> shape;
  std::span<const std::byte> bytes;
  std::shared_ptr<const MappedFile> file;
};

// FP8 (E4M3) codes, [rows, columns] or a stack of those, as floats. `scales` has one value for the
// whole matrix, for each row, or for each tile of `tile_rows` by `tile_columns`.
Tensor from_float8(const ByteArray& codes, const Tensor& scales, int tile_rows, int tile_columns);

// MXFP4 as gpt-oss stores it: `codes` is [..., blocks, 16], and `scales` is [..., blocks].
Tensor from_float4(const ByteArray& codes, const ByteArray& scales);

}  // namespace rushlight
