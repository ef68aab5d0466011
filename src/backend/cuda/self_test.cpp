#include "backend/cuda/self_test.h"

#include <cmath>
#include <deque>

#include "backend/cuda/products.h"
#include "backend/reference/reference_backend.h"
#include "base/error.h"
#include "formats/random_weights.h"

namespace rushlight::cuda {
namespace {

using enum Write;

// Makes the same inputs for whichever back end it is given, and records what that makes of them.
class Trial {
 public:
  struct Result {
    std::string op;
    double tolerance;
    std::vector<float> values;
  };

  explicit Trial(Backend& backend) : ops_(backend) {
    try_products();
    try_rows();
    try_experts();
    try_attention();
    try_recurrence();
  }

  std::vector<Result> results;

 private:
  std::vector<float> values(size_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = std::normal_distribution<float>()(random_);
    return values;
  }

  Vector vector(int size) { return ops_.prepare_vector(values(size)); }

  Rows rows(int count, int width) {
    std::byte* memory = memory_.emplace_back(ops_.allocate(sizeof(float) * count * width)).get();
    const Rows rows = {reinterpret_cast<float*>(memory), count, width, static_cast<size_t>(width)};
    ops_.upload(rows, values(count * rows.stride).data());
    return rows;
  }

  Linear linear(WeightType type, int slices, int rows, int columns,
                Activation activation = Activation::kNone) {
    const auto& bytes =
        files_.emplace_back(random_weights(type, size_t{1} * slices * rows * columns, random_));
    return {.parts = {ops_.prepare({type, {slices, rows, columns}, bytes}, {})}, .activation = activation};
  }

  void record(std::string op, double tolerance, Rows rows) {
    const Rows host = ops_.download(rows);
    results.push_back({std::move(op), tolerance, {host.data, host[host.count]}});
  }

  void try_products() {
    for (const BlockLayout& layout : kBlockLayouts) {
      const Linear weights = linear(layout.type, 1, 33, 512);
      const Rows in = rows(kMostFusedTokens + 1, 512);
      const Rows out = rows(in.count, 33);
      for (const int tokens : {1, 3, in.count}) {
        ops_.linear(out.slice(0, tokens), in.slice(0, tokens), weights, kReplace);
        record(fmt::format("a product of {} weights and {} tokens", layout.name, tokens), 0.02,
               out.slice(0, tokens));
      }
      ops_.gather(in.slice(0, 2), *weights.parts[0], std::array{32, 5}, 2, kReplace);
      record(fmt::format("a lookup in {} weights", layout.name), 1e-4, in.slice(0, 2));
    }
  }

  void try_rows() {
    const Rows in = rows(3, 600);
    const Rows out = rows(3, 600);
    for (int kind = 0; kind <= static_cast<int>(Activation::kClampedPlusOne); ++kind) {
      ops_.gate(out, in, in, static_cast<Activation>(kind), 0.5, kReplace);
      record(fmt::format("activation {}", kind), 1e-4, out);
    }
    const Norm norm = {300, 1e-5F, true, vector(300), vector(300)};
    for (int turn = 0; turn < 3; ++turn) {  // The later turns run as a graph.
      ops_.upload(in, values(3 * in.stride).data());
      ops_.norm(out, in, norm, kAdd);
      ops_.clamp(out, out, -1, 2);
      ops_.keep(out, std::array{1, 2});
      ops_.pool(in.slice(0, 1), out, std::array{RowRange{0, 2}});
      record(turn == 0 ? "a norm and the moving of rows" : "a graph", 1e-4, in);
    }
  }

  void try_experts() {
    const Experts experts = {{.chosen = 2,
                              .sigmoid = true,
                              .selection_bias = vector(6),
                              .groups = 3,
                              .chosen_groups = 2,
                              .normalize = true},
                             linear(WeightType::kF32, 6, 32, 64, Activation::kSilu),
                             linear(WeightType::kF32, 6, 32, 64),
                             linear(WeightType::kF32, 6, 64, 32)};
    for (const int tokens : {1, 20}) {
      const Rows out = rows(tokens, 64);
      const Rows in = rows(tokens, 64);
      ops_.experts(out, in, rows(tokens, 6), experts, kAdd);
      record("a mixture of experts", 2e-3, out);
    }
  }

  void try_attention() {
    constexpr int kPrompt = kPageTokens + 5;
    const Attention attention = {.heads = 2,
                                 .kv_heads = 1,
                                 .key_size = 40,
                                 .value_size = 136,
                                 .scale = 0.1F,
                                 .soft_cap = 8,
                                 .window = 50,
                                 .sinks = vector(2),
                                 .key_norm = {40, 1e-5F},
                                 .rotary_size = 16};
    const PageTable pages[] = {
        {ops_.allocate(ops_.page_bytes(attention)), ops_.allocate(ops_.page_bytes(attention))}};
    for (const auto& [first, count] : {std::pair(0, kPrompt), {kPrompt, 1}}) {
      const Batch batch = {.sequences = {{.rows = count, .first_position = first, .pages = pages}}};
      const Heads heads = {rows(count, 2 * 40), rows(count, 40), rows(count, 136)};
      ops_.rope_store(heads, rows(count, 16), attention, batch);
      const Rows out = rows(count, 2 * 136);
      ops_.attention(out, heads.queries, attention, batch, {});
      record("attention", 5e-3, out);
    }
  }

  void try_recurrence() {
    const Recurrence recurrence = {.heads = 2,
                                   .key_heads = 1,
                                   .key_size = 40,
                                   .value_size = 4,
                                   .rates = ops_.prepare_vector(std::array{-1.0F, -2.0F}),
                                   .step_bias = vector(2)};
    const Convolution convolution = {3, vector(3 * 8), vector(8), ops_.state_bytes(recurrence)};
    const Memory state = ops_.allocate(convolution.state_offset + sizeof(float) * 2 * 8);
    for (const int first : {0, 3}) {
      const Batch batch = {.sequences = {{.rows = 3, .first_position = first, .state = state.get()}}};
      const Heads heads = {rows(3, 40), rows(3, 40), rows(3, 8)};
      const Rows steps = rows(3, 2);
      const Rows out = rows(3, 8);
      ops_.causal_conv(heads.values, convolution, batch);
      ops_.recurrence(out, heads, steps, first == 0 ? Rows{} : steps, recurrence, batch);
      record("a recurrent layer", 1e-3, out);
    }
  }

  Backend& ops_;
  std::mt19937 random_;
  std::vector<Memory> memory_;
  std::deque<std::vector<std::byte>> files_;
};

}  // namespace

void self_test(Backend& backend) {
  const std::vector<Trial::Result> expected = Trial(*make_reference_backend()).results;
  const std::vector<Trial::Result> found = Trial(backend).results;
  for (size_t index = 0; index < expected.size(); ++index) {
    const auto& [op, tolerance, values] = expected[index];
    double errors = 0;
    double squares = 0;
    for (size_t at = 0; at < values.size(); ++at) {
      errors += std::pow(found[index].values[at] - values[at], 2);
      squares += std::pow(values[at], 2);
    }
    if (const double error = std::sqrt(errors / squares); !(error <= tolerance)) {
      fail("it failed the self-test: {} differs from the CPU's by {:.2g} of its size, and the limit is {}",
           op, error, tolerance);
    }
  }
}

}  // namespace rushlight::cuda
