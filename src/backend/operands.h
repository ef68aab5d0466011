#pragma once

#include <cstddef>
#include <memory>
#include <vector>

// What the ops of a back end read and write. Rows are in the back end's own memory.
namespace rushlight {

// A view of activations, [count, width].
struct Rows {
  float* data = nullptr;
  int count = 0;
  int width = 0;
  size_t stride = 0;  // Floats from one row to the next.

  [[gnu::always_inline]] constexpr float* operator[](int row) const { return data + row * stride; }
  Rows slice(int first, int rows) const { return {(*this)[first], rows, width, stride}; }
  Rows columns(int first, int columns) const { return {data + first, count, columns, stride}; }
};

// An odd number of cache lines, so that the same column of successive rows falls in different cache sets.
inline size_t padded_stride(int width) {
  constexpr size_t kLineFloats = 16;
  return ((width + kLineFloats - 1) / kLineFloats | 1) * kLineFloats;
}

// A few floats per layer, such as a bias. Null stands for none. The host can read them too.
using Vector = std::shared_ptr<const float>;

// Weights, [slices, rows, columns], in whatever form the back end that prepared them likes.
struct Matrix {
  virtual ~Matrix() = default;
  int slices = 1;  // One for each expert, or for each head.
  int rows = 0;
  int columns = 0;
};

enum class Write { kReplace, kAdd };

enum class Activation {
  kNone,
  kSilu,
  kGelu,
  kGeluTanh,
  kRelu,
  kSigmoid,
  kTanh,
  kQuickGelu,       // x * sigmoid(kSwishSlope * x)
  kClampedSwish,    // y * sigmoid(kSwishSlope * y), where y = min(x, kClampLimit)
  kClampedPlusOne,  // clamp(x, -kClampLimit, kClampLimit) + 1
};
constexpr float kSwishSlope = 1.702F;
constexpr float kClampLimit = 7;

// activation(scale * (weights * input + bias))
struct Linear {
  // Stacked by rows. One file may give each of q, k and v its own weight type.
  std::vector<std::shared_ptr<const Matrix>> parts;
  Vector bias;
  float scale = 1;
  Activation activation = Activation::kNone;
  // With slices there is one part, and slice i reads and writes from columns i times these.
  int input_step = 0;
  int output_step = 0;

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
  int window = 0;      // If not 0, a token sees itself and window - 1 others in each direction that it sees.
  Vector sinks;        // [heads]: the score of an extra key whose value is zero.

  bool causal = true;

  // Tables by a key's distance from the query: entry `reach + key - query`, for 2 * reach + 1 distances.
  int reach = 0;
  Vector distance_bias;     // [heads, distances]: added to the scaled score.
  Vector distance_buckets;  // [distances]: which column of a head's RelativeScores applies.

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
  [[gnu::always_inline]] int last_visible(int position, int length) const {
    if (causal) return position;
    return window > 0 && position + window < length ? position + window - 1 : length - 1;
  }
};

// DeBERTa adds to a score what its query, and its key, make of the distance between them.
// Each is [tokens, heads * buckets].
struct RelativeScores {
  Rows of_queries;
  Rows of_keys;
};

// A run of rows.
struct RowRange {
  int first = 0;
  int count = 0;
};

// How each token chooses its experts from the router's logits, and weighs them.
struct Routing {
  int chosen = 0;
  bool sigmoid = false;   // Otherwise the scores are a softmax.
  Vector selection_bias;  // Added to the scores for choosing, but not for weighing.
  // Only the best groups' experts can be chosen. A group is as good as its best softmax score, or
  // its two best sigmoid scores together.
  int groups = 1;
  int chosen_groups = 1;
  bool normalize = false;  // Whether the chosen scores are scaled to add up to 1.
  float scale = 1;
  Vector expert_scales;
};

// Gated MLPs. Each Linear has one part, with a slice for each expert.
struct Experts {
  Routing routing;
  Linear gate;
  Linear up;
  Linear down;
};

// For each channel, SiLU of a weighted sum of the token and the taps - 1 before it.
struct Convolution {
  int taps = 0;
  Vector weights;  // [taps, channels], oldest first.
  Vector bias;
  size_t state_offset = 0;  // Of [taps - 1, channels] floats, in a sequence's state.
};

// Each head keeps a matrix S, [key_size, value_size]. For each token, with t = softplus(step + bias):
//   S = exp(rate * t) * S
//   S = S + key x u, where u = t * value (Mamba-2) or sigmoid(strength) * (value - key S) (delta rule)
//   out = query S + skip * value
struct Recurrence {
  int heads = 0;
  int key_heads = 0;
  int key_size = 0;
  int value_size = 0;
  bool tiled = false;  // Head h uses key head h % key_heads, rather than h / (heads / key_heads).
  Vector rates;        // [heads], like the next two.
  Vector step_bias;
  Vector skips;
  size_t state_offset = 0;

  int key_head(int head) const { return tiled ? head % key_heads : head / (heads / key_heads); }
};

// The projections of one attention or recurrent layer, each [tokens, heads * size].
struct Heads {
  Rows queries;
  Rows keys;  // No data where the layer reads another layer's keys and values.
  Rows values;
};

}  // namespace rushlight
