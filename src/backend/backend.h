#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "backend/batch.h"
#include "backend/operands.h"
#include "formats/tensor.h"

namespace rushlight {

// The seam between models and devices: a few coarse ops, called eagerly by one thread at a time.
//
// On the CPU, a row of an op's output depends on that row's inputs alone, bit for bit: not on the other rows,
// on how many there are, or on the number of threads. On a GPU, the number of rows may change its rounding.
class Backend {
 public:
  struct Use {
    bool multiplied = true;              // False for a table that is only gathered from.
    std::optional<WeightType> quantize;  // The type to hold floating-point weights in.
  };

  virtual ~Backend() = default;
  virtual std::string_view name() const = 0;

  // Loading.
  virtual std::shared_ptr<const Matrix> prepare(const Tensor& tensor, Use use) = 0;
  virtual Vector prepare_vector(std::span<const float> values) = 0;
  virtual Memory allocate(size_t bytes) = 0;  // Zeroed.
  virtual size_t matrix_bytes(const Tensor& tensor,
                              Use use) const = 0;  // What `prepare` would keep resident.
  virtual size_t page_bytes(const Attention& attention) const = 0;
  virtual size_t state_bytes(const Recurrence& recurrence) const = 0;
  // For the little that loading computes, which must not start a GPU. Its memory is the host's.
  virtual Backend& host() { return *this; }

  // Moving data. `download` returns a host view that lasts until the next one, or a write to `in`.
  virtual void upload(Rows out, const float* host) = 0;
  virtual Rows download(Rows in) = 0;
  virtual void copy(std::byte* out, const std::byte* in, size_t bytes) = 0;

  // out[i] = scale * table[rows[i]]
  virtual void gather(Rows out, const Matrix& table, std::span<const int> rows, float scale, Write write) = 0;
  // Moves row rows[i] to row i. `rows` ascends.
  virtual void keep(Rows activations, std::span<const int> rows) = 0;
  // `out` may be `in`.
  virtual void norm(Rows out, Rows in, const Norm& norm, Write write) = 0;
  virtual void linear(Rows out, Rows in, const Linear& linear, Write write) = 0;
  // out = gate(in) * up(in), where each has one part.
  virtual void gated_linear(Rows out, Rows in, const Linear& gate, const Linear& up) = 0;
  // Applies the head norms and the rotation in place, then writes keys and values to their pages.
  // `angles` is [tokens, rotary_size]: the cosine of each pair, then the sine of each.
  virtual void rope_store(const Heads& heads, Rows angles, const Attention& attention,
                          const Batch& batch) = 0;
  // Attention over the stored keys and values. `out` is [tokens, heads * value_size].
  virtual void attention(Rows out, Rows queries, const Attention& attention, const Batch& batch,
                         const RelativeScores& relative) = 0;
  // out[i] = the mean of the rows in ranges[i]
  virtual void pool(Rows out, Rows in, std::span<const RowRange> ranges) = 0;

  // out = scale * in * activation(gates). `gates` may be one column wide, or have no data. `out` may be `in`.
  virtual void gate(Rows out, Rows in, Rows gates, Activation activation, float scale, Write write) = 0;
  // Each value, brought within the bounds. `out` may be `in`.
  virtual void clamp(Rows out, Rows in, float low, float high) = 0;
  // The weighted sum of each token's chosen experts, best first.
  virtual void experts(Rows out, Rows in, Rows router_logits, const Experts& experts, Write write) = 0;
  // In place. This op and the next advance each sequence's state.
  virtual void causal_conv(Rows channels, const Convolution& convolution, const Batch& batch) = 0;
  // `steps` and `strengths` are [tokens, heads]. With no strengths, the rule is Mamba-2's.
  virtual void recurrence(Rows out, const Heads& heads, Rows steps, Rows strengths,
                          const Recurrence& recurrence, const Batch& batch) = 0;
};

// `level` is an instruction set by name, "reference" for the plain loops, or empty for the best here.
// An instruction set holds keys and values in 16 or 8 bits.
std::unique_ptr<Backend> make_backend(std::string_view level, int threads, int kv_bits = 16);

}  // namespace rushlight
