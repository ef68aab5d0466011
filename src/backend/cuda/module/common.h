#pragma once

#include <cmath>

#include "backend/cuda/kernels.h"
#include "backend/cuda/module/toolkit.h"

namespace rushlight::cuda {

constexpr unsigned kWholeWarp = 0xFFFFFFFF;

__device__ inline int lane() { return threadIdx.x % kLanes; }
__device__ inline int warp() { return threadIdx.x / kLanes; }
// Of a thread in a grid whose y covers a row.
__device__ inline int own_column() { return blockIdx.y * blockDim.x + threadIdx.x; }

// Over each aligned run of `lanes`, in a fixed order. All of them get the result.
__device__ inline float sum_across(float value, int lanes = kLanes) {
  for (int step = lanes / 2; step > 0; step /= 2) value += __shfl_xor_sync(kWholeWarp, value, step);
  return value;
}

__device__ inline float max_across(float value, int lanes) {
  for (int step = lanes / 2; step > 0; step /= 2)
    value = fmaxf(value, __shfl_xor_sync(kWholeWarp, value, step));
  return value;
}

// A block of several warps lends the start of its shared memory.
__device__ inline float sum_over_block(float value) {
  value = sum_across(value);
  if (blockDim.x == kLanes) return value;
  auto* sums = static_cast<float*>(block_memory());
  if (lane() == 0) sums[warp()] = value;
  __syncthreads();
  value = 0;
  for (unsigned index = 0; index < blockDim.x / kLanes; ++index) value += sums[index];
  __syncthreads();
  return value;
}

// Unlike fminf and fmaxf, it keeps a NaN.
__device__ inline float within(float value, float low, float high) {
  return value < low ? low : value > high ? high : value;
}

__device__ inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }

__device__ inline float activate(Activation activation, float x) {
  switch (activation) {
    case Activation::kSilu:
      return x * sigmoid(x);
    case Activation::kGelu:
      return 0.5F * x * erfcf(-0.70710678F * x);
    case Activation::kGeluTanh:  // (1 + tanh y) / 2 is the sigmoid of 2y.
      return x * sigmoid(x * (1.59576912F + 0.0713548163F * x * x));
    case Activation::kRelu:
      return within(x, 0, INFINITY);
    case Activation::kSigmoid:
      return sigmoid(x);
    case Activation::kTanh:
      return tanhf(x);
    case Activation::kClampedSwish:
      x = within(x, -INFINITY, kClampLimit);
      [[fallthrough]];
    case Activation::kQuickGelu:
      return x * sigmoid(kSwishSlope * x);
    case Activation::kClampedPlusOne:
      return within(x, -kClampLimit, kClampLimit) + 1;
    case Activation::kNone:
      break;
  }
  return x;
}

__device__ inline void put(float& out, float value, Merge merge) {
  out = merge == Merge::kReplace ? value : merge == Merge::kAdd ? out + value : out * value;
}

}  // namespace rushlight::cuda
