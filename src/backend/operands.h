#pragma once

#include <cstddef>
#include <memory>
#include <vector>

// What the ops of a back end read and write. Every pointer is into the back end's own memory.
namespace rushlight {

// A view of activations, [count, width].
struct Rows {
  float* data = nullptr;
  int count = 0;
  int width = 0;
  size_t stride = 0;  // Floats from one row to the next.

  [[gnu::always_inline]] float* operator[](int row) const { return data + row * stride; }
  Rows slice(int first, int rows) const { return {(*this)[first], rows, width, stride}; }
  Rows columns(int first, int columns) const { return {data + first, count, columns, stride}; }
};

// A few floats per layer, such as a bias. Null stands for none.
using Vector = std::shared_ptr<const float>;

// Weights, [rows, columns], in whatever form the back end that prepared them likes.
struct Matrix {
  virtual ~Matrix() = default;
  int rows = 0;
  int columns = 0;
  size_t resident_bytes = 0;
};

enum class Write { kReplace, kAdd };

enum class Activation { kNone, kSilu, kGeluTanh };

// activation(scale * (weights * input + bias))
struct Linear {
  // Stacked by rows. One file may give each of q, k and v its own weight type.
  std::vector<std::shared_ptr<const Matrix>> parts;
  Vector bias;
  float scale = 1;
  Activation activation = Activation::kNone;

  int outputs() const {
    int rows = 0;
    for (const auto& part : parts) rows += part->rows;
    return rows;
  }
};

// Applied to each run of `width` values: a whole row, or each head in it.
struct Norm {
  int width = 0;  // 0: no norm.
  float epsilon = 0;
  bool centered = false;  // Layer norm if set, otherwise RMS norm.
  Vector weight;
  Vector bias;
};

// Which two values of a head turn together: i and i + size / 2, or 2i and 2i + 1.
enum class Pairing { kHalves, kAdjacent };

constexpr int kMaxHeadSize = 1024;

struct Attention {
  int heads = 0;
  int kv_heads = 0;
  int key_size = 0;
  int value_size = 0;
  float scale = 0;     // Multiplies each score.
  float soft_cap = 0;  // If not 0, a score becomes cap * tanh(score / cap).
  int window = 0;      // If not 0, a token sees itself and window - 1 earlier ones.
  Vector sinks;        // [heads]: the score of an extra key whose value is zero.

  Norm query_norm;
  Norm key_norm;
  Norm value_norm;
  int rotary_size = 0;  // How many leading values of each query and key are rotated.
  Pairing pairing = Pairing::kHalves;

  int page_group = 0;      // Which of a sequence's page tables this layer uses,
  size_t page_offset = 0;  // and where its bytes begin in each page.

  [[gnu::always_inline]] int first_visible(int position) const {
    return window > 0 && position >= window ? position - window + 1 : 0;
  }
};

// The projections of one attention layer, each [tokens, heads * size].
struct Heads {
  Rows queries;
  Rows keys;  // No data where the layer reads another layer's keys and values.
  Rows values;
};

}  // namespace rushlight
