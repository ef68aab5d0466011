#pragma once

#include "formats/tensor.h"

// Tensors rearranged without being copied: the work is done as their rows are read. Moving whole rows
// keeps quantized weights as they are.
namespace rushlight {

// A tensor that keeps its own values.
Tensor from_floats(std::vector<std::int64_t> shape, std::vector<float> values);

Tensor slice_rows(const Tensor& source, int first, int count);

// Of every `period` rows, the `count` from `first` on.
Tensor every(const Tensor& source, int period, int first, int count);

// The rows of all parts in turn. They have the same columns; if their types differ, the result is floats.
Tensor stacked(std::vector<Tensor> parts);

// The same rows, as `slices` matrices.
Tensor in_slices(Tensor source, int slices);

// Each slice with its rows and columns swapped, as floats.
Tensor transposed(const Tensor& source);

}  // namespace rushlight
