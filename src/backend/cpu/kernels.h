#pragma once

#include <cstddef>

#include "backend/cpu/layout.h"
#include "backend/operands.h"

// The table through which the back end calls the kernels of one instruction set.
// Everything that crosses it is plain data, so no inline function is built both with and without AVX.
namespace rushlight::cpu {

// A kernel multiplies at most this many tokens in a call, which keeps its sums in the L2 cache.
constexpr int kMaxStripTokens = 256;

// Activations in integers, as [chunk][token][block], so that a sweep over tokens is one stream.
struct QuantizedInput {
  std::byte* data;
  size_t chunk_stride;  // Bytes.
  int columns;
};

// The kernels for one weight type. Types that have the same `quantize` can share an input.
struct ProductKernels {
  size_t token_bytes;  // Of one token's chunk of a quantized input.
  // Writes one token at `input.data`.
  void (*quantize)(const float* values, QuantizedInput input);
  // sums[token][32] = the strip times each token from `input.data` on.
  void (*multiply)(const std::byte* strip, QuantizedInput input, int tokens, float* sums);
};

// activation(scale * (sums + bias)), on [tokens][32] sums.
struct Epilogue {
  const float* bias;  // [32]
  float scale;
  Activation activation;
};

struct NormView {
  int width;
  float epsilon;
  bool centered;
  const float* weight;
  const float* bias;
};

// The queries of a few consecutive tokens that read one KV head.
constexpr int kMaxAttentionRows = 48;
struct AttentionTask {
  const Attention* attention;
  const float* sinks;          // Of the first head, or null,
  const float* distance_bias;  // like this.
  const float* distance_buckets;
  const std::byte* const* pages;  // The sequence's page table.
  size_t offset;                  // Of the KV head within each page.
  int first_position;
  int length;    // Of the sequence.
  int heads;     // queries.count * heads is at most kMaxAttentionRows.
  Rows queries;  // From the first head on.
  Rows out;
  // The first head's columns, which the other heads' follow. The keys' rows begin at position 0.
  RelativeScores relative;
};

// Some of a convolution's channels, over one sequence's tokens.
struct ConvolutionTask {
  Rows channels;
  Rows weights;  // [taps]
  Rows state;    // [taps - 1]
  const float* bias;
};

// Up to 32 columns of one head, over one sequence's tokens. Its state is [key_size][32], and so stays in L1.
struct RecurrenceTask {
  float* state;
  Heads heads;  // That head's queries and keys, and those columns' values.
  Rows steps;   // One column, like the strengths.
  Rows strengths;
  float rate;
  float step_bias;
  float skip;
  Rows out;
};

struct Kernels {
  const char* name;
  ProductKernels (*product)(WeightType type);
  void (*finish)(float* sums, int tokens, const Epilogue& epilogue);
  // out[token][0 to width) = sums, times `factors` if there are any.
  void (*put)(Rows out, const float* sums, const float* factors, Write write);
  void (*norm)(float* out, const float* in, const NormView& norm, Write write);
  // out = scale * in, times activation(gates) if there are any.
  void (*gate)(float* out, const float* in, const float* gates, int width, Activation activation, float scale,
               Write write);
  void (*rotate)(float* head, const float* angles, int size, Pairing pairing);
  void (*store)(std::byte* head, int slot, const float* key, const float* value, const Attention& attention);
  void (*attend)(const AttentionTask& task);
  void (*convolve)(const ConvolutionTask& task);
  void (*recur)(const RecurrenceTask& task);
  int (*probe_products)(size_t products);
  int (*probe_memory)(const std::byte* data, size_t bytes);
};

}  // namespace rushlight::cpu
