#include <cmath>

#include "formats/tensor_views.h"
#include "models/layers/loader.h"

namespace rushlight {
namespace {

constexpr float kLatentEpsilon = 1e-6F;  // Whatever the model's other norms use.

// Every head's key and value is a linear function of one small latent vector. So only that vector is
// stored, as a single KV head, and those functions are applied to the queries and the results instead.
// A query or key is its rotary values, then `rank_` latent ones.
class LatentAttention final : public Layer {
 public:
  explicit LatentAttention(Loader& loader)
      : stores_last_keys_(loader.layer() == loader.storing_layers() - 1),
        heads_(loader.settings.size("num_attention_heads")),
        rank_(loader.settings.size("kv_lora_rank")),
        rotary_(loader.settings.size("qk_rope_head_dim")),
        plain_(loader.settings.size("qk_nope_head_dim")),
        value_size_(loader.settings.size("v_head_dim")) {
    const Rope rope = read_rope(loader.settings, rotary_);
    rope_ = loader.share_rope(rope);
    attention_ = {.heads = heads_,
                  .kv_heads = 1,
                  .key_size = rotary_ + rank_,
                  .value_size = rank_,
                  .scale = rope.score_gain / std::sqrt(static_cast<float>(plain_ + rotary_)),
                  .rotary_size = rope.size(),
                  .pairing = get_or(loader.settings.values(), "rope_interleave", true) ? Pairing::kAdjacent
                                                                                       : Pairing::kHalves};
    loader.place_in_pages(attention_);
    load_queries(loader);
    load_keys(loader);
    output_ = loader.output("attn_output", times(heads_, value_size_));
  }

  void forward(Step& step, Rows out, Rows in, Write write) const override {
    Backend& ops = step.ops;
    const Rows keys = step.scratch(attention_.key_size);
    const Rows latent = keys.columns(rotary_, rank_);
    ops.linear(keys, in, key_down_, Write::kReplace);
    ops.norm(latent, latent, key_norm_, Write::kReplace);

    if (query_norm_.width > 0) {
      const Rows narrow = step.scratch(query_norm_.width);
      ops.linear(narrow, in, query_down_, Write::kReplace);
      ops.norm(narrow, narrow, query_norm_, Write::kReplace);
      in = narrow;
    }
    const Rows plain = step.scratch(plain_queries_.outputs());
    const Rows queries = step.scratch(heads_ * attention_.key_size);
    ops.linear(plain, in, plain_queries_, Write::kReplace);
    ops.linear(queries, in, rotary_queries_, Write::kReplace);
    ops.linear(queries.columns(rotary_, queries.width - rotary_), plain, key_up_, Write::kReplace);
    ops.rope_store({queries, keys, latent}, step.angles(rope_), attention_, step.batch());
    if (stores_last_keys_) step.keep_outputs();

    const Rows mixed = step.scratch(heads_ * rank_);
    const Rows values = step.scratch(heads_ * value_size_);
    ops.attention(mixed, step.fit(queries), attention_, step.batch(), {});
    ops.linear(values, mixed, value_up_, Write::kReplace);
    ops.linear(step.fit(out), values, output_, write);
  }

 private:
  static Norm latent_norm(const Loader& loader, const char* role, int size) {
    Norm norm = loader.norm(role, size);
    norm.epsilon = kLatentEpsilon;
    return norm;
  }

  static Linear per_head(Weights& weights, const char* role, const Tensor& slices, int input_step,
                         int output_step) {
    Linear linear = weights.prepare({{role, slices}});
    linear.input_step = input_step;
    linear.output_step = output_step;
    return linear;
  }

  void load_queries(Loader& loader) {
    Weights& weights = loader.weights;
    const int narrow = loader.settings.count("q_lora_rank");
    if (narrow > 0) {
      query_down_ = weights.linear("attn_q_a", narrow, loader.width());
      query_norm_ = latent_norm(loader, "attn_q_a_norm", narrow);
    }
    const int size = plain_ + rotary_;
    const Tensor both = weights.tensor(narrow > 0 ? "attn_q_b" : "attn_q",
                                       {times(heads_, size), narrow > 0 ? narrow : loader.width()});
    plain_queries_ = weights.prepare({{"attn_q", every(both, size, 0, plain_)}});
    rotary_queries_ = per_head(weights, "attn_q", in_slices(every(both, size, plain_, rotary_), heads_), 0,
                               attention_.key_size);
  }

  void load_keys(Loader& loader) {
    Weights& weights = loader.weights;
    const auto parts =
        weights.take({{"attn_kv_a_mqa", rank_}, {"attn_kv_a_mqa", rotary_}}, loader.width(), "attn_kv_a_mqa");
    key_down_ = weights.prepare({parts[1], parts[0]});
    key_norm_ = latent_norm(loader, "attn_kv_a_norm", rank_);

    Tensor keys;
    Tensor values;
    if (weights.has("attn_k_b")) {
      keys = weights.tensor("attn_k_b", {heads_, rank_, plain_});
      values = weights.tensor("attn_v_b", {heads_, value_size_, rank_});
      weights.names().skip("attn_kv_b");
    } else {
      const int size = plain_ + value_size_;
      const Tensor both = weights.tensor("attn_kv_b", {times(heads_, size), rank_});
      keys = transposed(in_slices(every(both, size, 0, plain_), heads_));
      values = in_slices(every(both, size, plain_, value_size_), heads_);
    }
    key_up_ = per_head(weights, "attn_k_b", keys, plain_, attention_.key_size);
    value_up_ = per_head(weights, "attn_v_b", values, rank_, value_size_);
  }

  bool stores_last_keys_;
  int heads_;
  int rank_;
  int rotary_;
  int plain_;
  int value_size_;
  int rope_;
  Attention attention_;
  Linear query_down_;
  Norm query_norm_;
  Linear plain_queries_;
  Linear rotary_queries_;
  Linear key_down_;
  Norm key_norm_;
  Linear key_up_;
  Linear value_up_;
  Linear output_;
};

}  // namespace

std::unique_ptr<Layer> load_latent_attention(Loader& loader) {
  return std::make_unique<LatentAttention>(loader);
}

}  // namespace rushlight
