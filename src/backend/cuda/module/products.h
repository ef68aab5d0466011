#pragma once

#include "backend/cuda/module/unpack.h"

namespace rushlight::cuda {

__device__ inline const std::byte* strip_of(const Strips& strips, int slice, int strip) {
  return strips.data + (slice * divide_up(strips.rows, kLanes) + strip) * strips.strip_bytes;
}

__device__ inline float finished(const Output& out, float product, size_t output) {
  return activate(out.activation, out.scale * (product + (out.bias ? out.bias[output] : 0)));
}

// ---- A few tokens: integer products, straight from the strips.

__device__ inline void run(const Encode& encode) {
  const int groups = divide_up(encode.columns, kGroup);
  const int group = own_column();
  if (group >= groups) return;
  const float* in = encode.in[blockIdx.x] + blockIdx.z * encode.slice_step + group * kGroup;
  float values[kGroup];
  int largest = 0;  // Compared as bits, so that a NaN wins and spreads.
  for (int at = 0; at < kGroup; ++at) {
    values[at] = group * kGroup + at < encode.columns ? in[at] : 0;
    largest = max(largest, __float_as_int(values[at]) & 0x7FFFFFFF);
  }
  Codes codes{.scale = __int_as_float(largest) / 127};
  const float inverse = codes.scale > 1e-37F ? 1 / codes.scale : 0;
  for (int at = 0; at < kGroup; ++at) {
    const int coarse = __float2int_rn(values[at] * inverse);
    const int fine = __float2int_rn((values[at] * inverse - coarse) * kFineSteps);
    codes.coarse[at / 4] |= (coarse & 255U) << at % 4 * 8;
    codes.fine[at / 4] |= (fine & 255U) << at % 4 * 8;
    codes.sums[at / 16] += coarse;
  }
  encode.out[(size_t{blockIdx.z} * encode.in.count + blockIdx.x) * groups + group] = codes;
}

__device__ inline float dot(const Group<std::int8_t>& weights, const Codes& in) {
  float total = 0;
  for (int half = 0; half < 2; ++half) {
    int sum = 0;
    for (int word = 4 * half; word < 4 * half + 4; ++word)
      sum = __dp4a(weights.words[word], in.coarse[word], sum);
    total += weights.scales[half] * sum + weights.offsets[half] * in.sums[half];
  }
  return total * in.scale;
}

__device__ inline float dot(const Group<std::int16_t>& weights, const Codes& in) {
  const auto sum_with = [&](const int* codes) {
    int sum = 0;
    for (int word = 0; word < kGroup / 4; ++word) {
      sum = __dp2a_hi(weights.words[2 * word + 1], codes[word],
                      __dp2a_lo(weights.words[2 * word], codes[word], sum));
    }
    return static_cast<float>(sum);
  };
  return (sum_with(in.coarse) + sum_with(in.fine) * (1 / kFineSteps)) * weights.scales[0] * in.scale;
}

// A block makes one strip's outputs for one tile. Its warps deal out the groups of columns between them.
template <int Tokens>
__device__ void run(const Multiply<Tokens>& job) {
  const Tile* tile = job.tiles ? job.tiles + blockIdx.x : nullptr;
  const int first_row = blockIdx.x * Tokens;
  const int count = tile ? tile->count : min(Tokens, job.out.rows.count - first_row);
  if (count == 0) return;
  const int slice = tile ? tile->slice : blockIdx.z;
  const auto row_of = [&](int token) { return tile ? tile->rows[token] : first_row + token; };

  const auto* part = &job.parts[job.part_count - 1];
  while (part->first_strip > static_cast<int>(blockIdx.y)) --part;
  const int strip_index = blockIdx.y - part->first_strip;
  const std::byte* strip = strip_of(part->strips, slice, strip_index);

  const Codes* inputs[Tokens];
  for (int token = 0; token < Tokens; ++token) {
    const int row = row_of(min(token, count - 1)) / job.rows_per_input;
    inputs[token] = job.in + (size_t{blockIdx.z} * job.out.rows.count + row) * job.groups;
  }
  const int warps = blockDim.x / kLanes;
  float sums[Tokens] = {};
  with_unpacker(part->strips.type, [&](auto unpack) {
#pragma unroll(Tokens == 1 ? 2 : 1)
    for (int group = warp(); group < job.groups; group += warps) {
      const auto weights = unpack(strip, lane(), group);
#pragma unroll
      for (int token = 0; token < Tokens; ++token) {
        if (token < count) sums[token] += dot(weights, inputs[token][group]);
      }
    }
  });

  auto* shared = static_cast<float(*)[Tokens][kLanes]>(block_memory());
  for (int token = 0; token < Tokens; ++token) shared[warp()][token][lane()] = sums[token];
  __syncthreads();
  const int row = strip_index * kLanes + lane();
  const int output = part->first_output + row;
  for (int token = warp(); token < count && row < part->strips.rows; token += warps) {
    float sum = 0;
    for (int from = 0; from < warps; ++from) sum += shared[from][token][lane()];
    put(job.out.rows[row_of(token)][blockIdx.z * job.out.slice_step + output],
        finished(job.out, sum, slice * part->strips.rows + output), job.out.merge);
  }
}

// ---- Weights as floats.

__device__ inline void read_group(const Strips& strips, int row, int group, float (&values)[kGroup]) {
  with_unpacker(strips.type, [&](auto unpack) {
    const auto weights = unpack(strip_of(strips, 0, row / kLanes), row % kLanes, group);
#pragma unroll
    for (int at = 0; at < kGroup; ++at) values[at] = weights[at];
  });
}

__device__ inline void run(const Gather& gather) {
  const int first = own_column() * kGroup;
  if (first >= gather.out.width) return;
  float values[kGroup];
  read_group(gather.table, gather.rows[blockIdx.x], own_column(), values);
  for (int at = 0; at < kGroup && first + at < gather.out.width; ++at) {
    put(gather.out[blockIdx.x][first + at], gather.scale * values[at], gather.merge);
  }
}

// ---- Many tokens: both sides go to BF16, for cuBLASLt.

__device__ inline std::uint16_t to_bf16(float value) {
  return __bfloat16_as_ushort(__float2bfloat16_rn(value));
}

__device__ inline void run(const Expand& expand) {
  const int group = own_column() / kLanes;
  if (group >= expand.groups) return;
  const size_t row = blockIdx.x * kLanes + lane();
  float values[kGroup];
  read_group(expand.strips, expand.first_strip * kLanes + row, group, values);
  struct alignas(16) Narrowed {
    unsigned pairs[kGroup / 2];
  } narrowed;
  for (int at = 0; at < kGroup; at += 2) {
    narrowed.pairs[at / 2] = to_bf16(values[at]) | unsigned{to_bf16(values[at + 1])} << 16;
  }
  reinterpret_cast<Narrowed*>(expand.out)[row * expand.groups + group] = narrowed;
}

__device__ inline void run(const Narrow& narrow) {
  const int column = own_column();
  if (static_cast<size_t>(column) >= narrow.columns) return;
  narrow.out[blockIdx.x * narrow.columns + column] =
      to_bf16(column < narrow.in.width ? narrow.in[blockIdx.x][column] : 0);
}

__device__ inline void run(const Finish& finish) {
  if (own_column() >= finish.products.width) return;
  const size_t output = finish.first_output + own_column();
  put(finish.out.rows[blockIdx.x][output],
      finished(finish.out, finish.products[blockIdx.x][own_column()], output), finish.out.merge);
}

}  // namespace rushlight::cuda
