#include "cuda/random_model.h"

#include <fmt/core.h>

#include <chrono>
#include <cstring>

#include "base/machine.h"
#include "cuda/gpu.h"
#include "formats/random_weights.h"
#include "formats/tensor_views.h"

namespace rushlight {

Checkpoint random_checkpoint(ModelShape shape, WeightType type) {
  const auto [layers, width, wide, heads, kv_heads, head_size, vocabulary] = shape;
  Checkpoint checkpoint{.settings = {{"model_type", "qwen3"},
                                     {"num_hidden_layers", layers},
                                     {"hidden_size", width},
                                     {"intermediate_size", wide},
                                     {"num_attention_heads", heads},
                                     {"num_key_value_heads", kv_heads},
                                     {"head_dim", head_size},
                                     {"vocab_size", vocabulary},
                                     {"max_position_embeddings", 40960},
                                     {"rms_norm_eps", 1e-6},
                                     {"rope_theta", 1e6},
                                     {"tie_word_embeddings", false}}};
  std::mt19937 random;
  const auto add_matrix = [&](const std::string& name, int rows, int columns, bool finer = false) {
    constexpr int kDistinctRows = 101;
    Tensor tensor{finer && type == WeightType::kQ4_K ? WeightType::kQ6_K : type, {rows, columns}};
    tensor.recipe = [size = tensor.row_bytes(),
                     bytes = random_weights(tensor.type, kDistinctRows * columns, random)](
                        int first, int count, std::byte* out) {
      for (int row = 0; row < count; ++row)
        std::memcpy(out + row * size, &bytes[(first + row) % kDistinctRows * size], size);
    };
    checkpoint.tensors[name + ".weight"] = tensor;
  };
  const auto add_norm = [&](const std::string& name, int size, float value) {
    checkpoint.tensors[name + ".weight"] = from_floats({size}, std::vector<float>(size, value));
  };
  const float small = 0.2F / std::sqrt(static_cast<float>(width));  // The weights are of about 1, or more.
  add_matrix("model.embed_tokens", vocabulary, width);
  add_matrix("lm_head", vocabulary, width, true);
  add_norm("model.norm", width, small);
  for (int layer = 0; layer < layers; ++layer) {
    const std::string prefix = fmt::format("model.layers.{}.", layer);
    add_norm(prefix + "input_layernorm", width, small);
    add_norm(prefix + "post_attention_layernorm", width, small);
    add_norm(prefix + "self_attn.q_norm", head_size, 1);
    add_norm(prefix + "self_attn.k_norm", head_size, 1);
    add_matrix(prefix + "self_attn.q_proj", heads * head_size, width);
    add_matrix(prefix + "self_attn.k_proj", kv_heads * head_size, width);
    add_matrix(prefix + "self_attn.v_proj", kv_heads * head_size, width, layer % 2 == 0);
    add_matrix(prefix + "self_attn.o_proj", width, heads * head_size);
    add_matrix(prefix + "mlp.gate_proj", wide, width);
    add_matrix(prefix + "mlp.up_proj", wide, width);
    add_matrix(prefix + "mlp.down_proj", width, wide, layer % 2 == 0);
  }
  return checkpoint;
}

Streams::Streams(const Checkpoint& checkpoint, Backend& backend, int count)
    : backend_(backend), decoder_(checkpoint, backend, Quantize::kNone) {
  restart(count);
}

void Streams::restart(int count) {
  count_ = count;
  length_ = 0;
  pages_.resize(std::max<size_t>(pages_.size(), count));
}

Rows Streams::feed(std::vector<Token> tokens) {
  Batch batch{std::move(tokens)};
  const int rows = batch.rows() / count_;
  for (int stream = 0; stream < count_; ++stream) {
    PageTable& table = pages_[stream];
    while (std::ssize(table) * kPageTokens < length_ + rows) {
      table.push_back(backend_.allocate(decoder_.cache_shape().groups[0].page_bytes));
    }
    batch.sequences.push_back({stream * rows, rows, length_, 1, {&table, 1}});
  }
  length_ += rows;
  return decoder_.forward(batch, [] { return true; }).value();
}

void print_speeds(ModelShape shape, int prompt_tokens, int steps) {
  fmt::print(
      "| Weights | Prefill of {}, tokens/s | Decode, tokens/s | Decode, GB/s | 32 streams, tokens/s |\n",
      prompt_tokens);
  fmt::print("|---|---|---|---|---|\n");
  for (const auto& [name, type] : {std::pair("Q4_K_M", WeightType::kQ4_K), {"BF16", WeightType::kBF16}}) {
    const auto backend = make_gpu_backend(usable_cores());
    Streams streams(random_checkpoint(shape, type), *backend, 1);
    // The better of two runs, since the first sends the weights, allocates and captures.
    const auto speed = [&](int count, int rows, int repeats) {
      double best = 0;
      for (int run = 0; run < 2; ++run) {
        streams.restart(count);
        const auto start = std::chrono::steady_clock::now();
        for (int step = 0; step < repeats; ++step)
          streams.feed(std::vector<Token>(count * rows, step % shape.vocabulary));
        const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
        best = std::max(best, count * rows * repeats / seconds.count());
      }
      return best;
    };
    const double prefill = speed(1, prompt_tokens, 1);
    const double decode = speed(1, 1, steps);
    fmt::print("| {} | {:.0f} | {:.1f} | {:.0f} | {:.0f} |\n", name, prefill, decode,
               decode * static_cast<double>(streams.info().bytes_per_token) / 1e9, speed(32, 1, steps));
  }
}

}  // namespace rushlight
