#include <cmath>

#include "base/error.h"
#include "models/layers/loader.h"

namespace rushlight {
namespace {

int window_of(const Settings& settings) {
  const auto type = get_or<std::string>(settings.values(), "layer_types", "full_attention");
  if (type == "sliding_attention") return settings.count("sliding_window");
  if (type != "full_attention") fail("the layer type \"{}\" is not supported", type);
  return 0;
}

class SelfAttention final : public Layer {
 public:
  explicit SelfAttention(Loader& loader) : stores_last_keys_(loader.last_layer) {
    const Settings& settings = loader.settings;
    const int heads = settings.size("num_attention_heads");
    const int size = settings.size("head_dim", std::max(1, loader.width() / heads));
    const Rope rope = read_rope(settings, size, loader.rope_divisors);
    rope_ = loader.share_rope(rope);
    attention_ = {
        .heads = heads,
        .kv_heads = settings.size("num_key_value_heads", heads),
        .key_size = size,
        .value_size = size,
        .scale = 1 / std::sqrt(static_cast<float>(size)),
        .window = window_of(settings),
        .rotary_size = rope.size(),
        .pairing = loader.format == Format::kGguf ? loader.family.gguf_pairing : loader.family.pairing};
    if (loader.family.head_norms) {
      attention_.query_norm = loader.norm("attn_q_norm", size);
      attention_.key_norm = loader.norm("attn_k_norm", size);
    }
    loader.place_in_pages(attention_);

    query_width_ = times(heads, size);
    key_width_ = times(attention_.kv_heads, size);
    qkv_ = loader.weights.linear({{"attn_q", query_width_}, {"attn_k", key_width_}, {"attn_v", key_width_}},
                                 loader.width());
    output_ = loader.weights.linear({{"attn_output", loader.width()}}, query_width_);
  }

  void forward(Step& step, Rows out, Rows in, Write write) const override {
    const Rows qkv = step.scratch(qkv_.outputs());
    const Heads heads = {.queries = qkv.columns(0, query_width_),
                         .keys = qkv.columns(query_width_, key_width_),
                         .values = qkv.columns(query_width_ + key_width_, key_width_)};
    step.ops.linear(qkv, in, qkv_, Write::kReplace);
    step.ops.rope_store(heads, step.angles(rope_), attention_, step.batch());
    if (stores_last_keys_) step.keep_outputs();

    const Rows mixed = step.scratch(query_width_);
    step.ops.attention(mixed, step.fit(heads.queries), attention_, step.batch());
    step.ops.linear(step.fit(out), mixed, output_, write);
  }

 private:
  bool stores_last_keys_;
  int rope_;
  int query_width_;
  int key_width_;
  Attention attention_;
  Linear qkv_;
  Linear output_;
};

}  // namespace

std::unique_ptr<Layer> load_attention(Loader& loader) { return std::make_unique<SelfAttention>(loader); }

}  // namespace rushlight
