#pragma once

#include "backend/cuda/module/common.h"

namespace rushlight::cuda {

__device__ inline void run(const Gate& gate) {
  const int row = blockIdx.x;
  const int column = own_column();
  if (column >= gate.in.width) return;
  const float factor =
      gate.gates.data ? activate(gate.activation, gate.gates[row][column % gate.gates.width]) : 1;
  put(gate.out[row][column], factor * gate.scale * gate.in[row][column], gate.merge);
}

__device__ inline void run(const Clamp& clamp) {
  const int column = own_column();
  if (column >= clamp.in.width) return;
  clamp.out[blockIdx.x][column] = within(clamp.in[blockIdx.x][column], clamp.low, clamp.high);
}

// A thread takes its column's rows in order, so none is overwritten before it has moved.
__device__ inline void run(const Keep& keep) {
  const int column = own_column();
  if (column >= keep.rows.width) return;
  for (size_t row = 0; row < keep.count; ++row) keep.rows[row][column] = keep.rows[keep.kept[row]][column];
}

__device__ inline void run(const Pool& pool) {
  const int column = own_column();
  if (column >= pool.out.width) return;
  const RowRange range = pool.ranges[blockIdx.x];
  float sum = 0;
  for (int index = 0; index < range.count; ++index) sum += pool.in[range.first + index][column];
  pool.out[blockIdx.x][column] = sum / range.count;
}

// By a whole block. Each thread writes only the values that it read.
__device__ inline void normalize(float* out, const float* in, const NormView& norm, Merge merge) {
  float mean = 0;
  if (norm.centered) {
    for (int at = threadIdx.x; at < norm.width; at += blockDim.x) mean += in[at];
    mean = sum_over_block(mean) / norm.width;
  }
  float squares = 0;
  for (int at = threadIdx.x; at < norm.width; at += blockDim.x) squares += (in[at] - mean) * (in[at] - mean);
  const float factor = 1 / sqrtf(sum_over_block(squares) / norm.width + norm.epsilon);
  for (int at = threadIdx.x; at < norm.width; at += blockDim.x) {
    const float scaled = (in[at] - mean) * factor * (norm.weight ? norm.weight[at] : 1);
    put(out[at], scaled + (norm.bias ? norm.bias[at] : 0), merge);
  }
}

__device__ inline void run(const Normalize& job) {
  const int first = blockIdx.y * job.norm.width;
  normalize(job.out[blockIdx.x] + first, job.in[blockIdx.x] + first, job.norm, job.merge);
}

}  // namespace rushlight::cuda
