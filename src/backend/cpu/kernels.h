#pragma once

#include <cstddef>

#include "backend/cpu/layout.h"
#include "backend/operands.h"

// The table through which the back end calls the kernels of one instruction set.
// Everything that crosses it is plain data, so no inline function is built both with and without AVX.
namespace rushlight::cpu {

// A kernel multiplies at most this many tokens in a call, which keeps its sums in the L2 cache.
// Every level's tile divides `kTokenMultiple`.
constexpr int kTokenMultiple = 6;
constexpr int kMaxStripTokens = round_up(256, kTokenMultiple);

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

// activation(scale * (sums + bias)) * factors, on the [tokens][32] sums of a strip.
struct Epilogue {
  const float* bias;  // From the strip's first row on, or null.
  float scale;
  Activation activation;
  const float* factors;  // Shaped like the sums, or null.
  Write write;
};

struct NormView {
  int width;
  float epsilon;
  bool centered;
  const float* weight;
  const float* bias;
};

[[gnu::always_inline]] inline NormView view_of(const Norm& norm) {
  return {norm.width, norm.epsilon, norm.centered, norm.weight.get(), norm.bias.get()};
}

// One KV head of consecutive tokens within a page, and the queries that read it.
struct StoreTask {
  const Attention* attention;
  HeadLayout layout;
  NormView query_norm;  // A width of 0 is none.
  NormView key_norm;
  NormView value_norm;
  Heads heads;
  Rows angles;
  std::byte* head;  // Within the page.
  int first_slot;
};

constexpr int kMaxAttentionRows = 48;
constexpr size_t kMaxTallyFloats = size_t{kMaxAttentionRows} * 512;  // Of all of a task's rows.
constexpr int kSegmentTokens = 1024;

// The queries of a few consecutive tokens that read one KV head.
struct AttentionTask {
  const Attention* attention;
  HeadLayout layout;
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
  int first_segment;  // Of those that the queries see.
  int segments;
  // With room for each segment's tally, `attend` adds up only one of them, and `merge_segments` ends the
  // work.
  float* tallies;
  int own_segment;  // Counted from the first.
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
  // `out` may be the sums themselves.
  void (*finish)(Rows out, const float* sums, const Epilogue& epilogue);
  void (*norm)(float* out, const float* in, const NormView& norm, Write write);
  // out = scale * in, times activation(gates) if there are any.
  void (*gate)(float* out, const float* in, const float* gates, int width, Activation activation, float scale,
               Write write);
  void (*store)(const StoreTask& task);
  void (*attend)(const AttentionTask& task);
  void (*merge_segments)(const AttentionTask& task);
  void (*convolve)(const ConvolutionTask& task);
  void (*recur)(const RecurrenceTask& task);
  int (*probe_products)(size_t products);
  int (*probe_memory)(const std::byte* data, size_t bytes);
};

}  // namespace rushlight::cpu
