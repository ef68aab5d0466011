#pragma once

#include "backend/cuda/module/common.h"

namespace rushlight::cuda {

__device__ inline void run(const Convolve& job) {
  const int channel = own_column();
  const size_t width = job.channels.width;
  if (channel >= job.channels.width) return;
  const Run rows = job.runs[blockIdx.x];
  float* state = rows.state + job.state_offset + channel;
  const size_t earlier = job.taps - 1;
  for (size_t tap = 0; tap < earlier && rows.first_position == 0; ++tap) state[tap * width] = 0;
  for (int row = rows.first_row; row < rows.first_row + rows.rows; ++row) {
    float& newest = job.channels[row][channel];
    float sum = job.bias ? job.bias[channel] : 0;
    for (size_t tap = 0; tap <= earlier; ++tap) {
      const float value = tap < earlier ? state[tap * width] : newest;
      sum += value * job.weights[tap * width + channel];
      if (tap > 0) state[(tap - 1) * width] = value;
    }
    newest = activate(Activation::kSilu, sum);
  }
}

// The state is [head][value][key]. Each lane keeps to its own keys, so the warp needs no barrier.
__device__ inline void run(const Recur& job) {
  const int column = blockIdx.x;
  const int size = job.key_size;
  const int head = column / job.value_size;
  const int heads = job.out.width / job.value_size;
  const int key_head = job.tiled ? head % job.key_heads : head / (heads / job.key_heads);
  const Run rows = job.runs[blockIdx.y];
  float* stored = rows.state + job.state_offset + static_cast<size_t>(column) * size;
  auto* state = static_cast<float*>(block_memory());
  for (int at = lane(); at < size; at += kLanes) state[at] = rows.first_position == 0 ? 0 : stored[at];

  for (int row = rows.first_row; row < rows.first_row + rows.rows; ++row) {
    const float* key = job.keys[row] + key_head * size;
    const float* query = job.queries[row] + key_head * size;
    const float value = job.values[row][column];
    const float raw_step = job.steps[row][head] + job.step_bias[head];
    const float step = fmaxf(raw_step, 0) + log1pf(expf(-fabsf(raw_step)));
    const float decay = expf(job.rates[head] * step);
    float recalled = 0;
    for (int at = lane(); at < size; at += kLanes) recalled += key[at] * (state[at] *= decay);
    const float update = job.strengths.data
                             ? sigmoid(job.strengths[row][head]) * (value - sum_across(recalled))
                             : step * value;
    float result = 0;
    for (int at = lane(); at < size; at += kLanes) result += query[at] * (state[at] += key[at] * update);
    result = sum_across(result);
    if (lane() == 0) job.out[row][column] = result + (job.skips ? job.skips[head] * value : 0);
  }
  for (int at = lane(); at < size; at += kLanes) stored[at] = state[at];
}

}  // namespace rushlight::cuda
