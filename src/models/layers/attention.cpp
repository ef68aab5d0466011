#include <cmath>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "models/layers/input_balance.h"
#include "models/prompt_images.h"
#include "models/read_settings.h"

namespace rushlight {
namespace {

Attention describe_attention(Loader& loader, int size, const Rope& rope) {
  const Settings& settings = loader.settings;
  const int heads = settings.size("num_attention_heads");
  int window = get<std::string>(settings.values(), "layer_types") == kSlidingAttention
                   ? settings.count("sliding_window")
                   : 0;
  if (window > 0 && !settings.flag("is_causal")) window = window / 2 + 1;  // It is centred on the token.
  const bool buckets = loader.family.distances == Distances::kDisentangled;
  const float scale = 1 / std::sqrt(settings.number("query_pre_attn_scalar", static_cast<float>(size)));
  return {.heads = heads,
          .kv_heads = settings.size("num_key_value_heads", heads),
          .key_size = size,
          .value_size = size,
          .scale = settings.number("attention_multiplier", scale),
          .soft_cap = settings.number("attn_logit_softcapping", 0),
          .window = window < settings.size("max_position_embeddings") ? window : 0,
          .sinks = loader.weights.has("attn_sinks") ? loader.weights.vector("attn_sinks", heads) : nullptr,
          .reach = loader.distance_table ? settings.size("max_position_embeddings") : 0,
          .distance_bias = buckets ? nullptr : loader.distance_table,
          .distance_buckets = buckets ? loader.distance_table : nullptr,
          .rotary_size = rope.size(),
          .pairing = loader.format == Format::kGguf ? loader.family.gguf_pairing : loader.family.pairing};
}

class SelfAttention final : public Layer {
 public:
  explicit SelfAttention(Loader& loader)
      : stores_last_keys_(loader.layer() == loader.storing_layers() - 1),
        gated_(loader.family.attention_gate),
        images_see_ahead_(loader.settings.flag("images_see_ahead")) {
    loader.cache.whole_images |= images_see_ahead_;
    const int size = loader.settings.size(
        "head_dim", std::max(1, loader.width() / loader.settings.size("num_attention_heads")));
    const Rope rope = read_rope(loader.settings, size);
    rope_ = loader.share_rope(rope);
    attention_ = describe_attention(loader, size, rope);
    query_width_ = times(attention_.heads, size);
    if (loader.family.head_norms || loader.weights.has("attn_q_norm")) {
      attention_.query_norm = loader.norm("attn_q_norm", size);
    }
    loader.layer() < loader.storing_layers() ? load_own_keys(loader) : borrow_keys(loader);
    output_ = loader.output("attn_output", query_width_);
    if (attention_.distance_buckets && (attention_.kv_heads != attention_.heads || key_width_ == 0)) {
      fail("disentangled attention needs a key for each head");
    }
  }

  // The projections are queries, keys, values and gates, of which only the first are always there.
  void forward(Step& step, Rows out, Rows in, Write write) const override {
    const Rows projected = step.projected(balance_.apply(step, in), projections_);
    Heads heads = {.queries = projected.columns(0, query_width_)};
    if (key_width_ > 0) {
      heads.keys = projected.columns(query_width_, key_width_);
      heads.values = projected.columns(query_width_ + key_width_, key_width_);
    }
    step.ops.rope_store(heads, step.angles(rope_), attention_, step.batch());
    RelativeScores relative;
    if (attention_.distance_buckets) {
      relative = {score_distances(step, heads.queries, distance_keys_),
                  score_distances(step, heads.keys, distance_queries_)};
    } else if (stores_last_keys_) {
      step.keep_outputs();
    }

    const Rows mixed = step.scratch(query_width_);
    step.ops.attention(mixed, step.fit(heads.queries), attention_, step.batch(), relative);
    if (images_see_ahead_) attend_within_images(step, mixed, heads.queries);
    if (gated_) {
      const Rows gates = step.fit(projected).columns(query_width_ + 2 * key_width_, query_width_);
      step.ops.gate(mixed, mixed, gates, Activation::kSigmoid, 1, Write::kReplace);
    }
    step.ops.linear(step.fit(out), mixed, output_, write);
  }

 private:
  // Computes the images' rows again, each as the end of a sequence that attends in both directions.
  void attend_within_images(Step& step, Rows out, Rows queries) const {
    for_each_image_run(step.batch(), [&](const Batch::Sequence& sequence, const PromptImages::Span& span,
                                         int first, int count) {
      Attention both_ways = attention_;
      both_ways.causal = false;
      const Batch batch{std::vector<Token>(count),
                        {{.rows = count,
                          .first_position = first,
                          .pages = sequence.pages,
                          .later_positions = span.end() - first - count}}};
      const int row = sequence.first_row + first - sequence.first_position;
      step.ops.attention(out.slice(row, count), queries.slice(row, count), both_ways, batch, {});
    });
  }

  Rows score_distances(Step& step, Rows heads, const Linear& distances) const {
    const Rows scores = step.scratch(times(attention_.heads, distances.outputs()));
    step.ops.linear(scores, heads, distances, Write::kReplace);
    return scores;
  }

  void load_own_keys(Loader& loader) {
    const int size = attention_.key_size;
    if (attention_.query_norm.width > 0) attention_.key_norm = loader.norm("attn_k_norm", size);
    if (loader.family.value_norm) attention_.value_norm = {.width = size, .epsilon = loader.epsilon()};
    loader.place_in_pages(attention_);
    loader.last_stored[get<std::string>(loader.settings.values(), "layer_types")] = attention_;

    key_width_ = times(attention_.kv_heads, size);
    const bool keys_are_values = loader.settings.flag("attention_k_eq_v") && !loader.weights.has("attn_v");
    std::vector<Weights::Taken> parts =
        loader.weights.take({{"attn_q", (gated_ ? 2 : 1) * query_width_},
                             {"attn_k", key_width_},
                             {keys_are_values ? "attn_k" : "attn_v", key_width_}},
                            loader.width(), "attn_qkv");
    if (gated_) {
      if (!parts[0].bias.empty()) fail("gated attention with a bias is not supported");
      parts.push_back({"attn_gate", every(parts[0].matrix, 2 * size, size, size)});
      parts[0].matrix = every(parts[0].matrix, 2 * size, 0, size);
    }
    balance_ = {loader, parts};
    projections_ = loader.weights.prepare(parts);
    if (attention_.distance_buckets && attention_.kv_heads == attention_.heads) {
      distance_queries_ = project_distances(loader, parts[0], attention_);
      distance_keys_ = project_distances(loader, parts[1], attention_);
    }
  }

  // From the last layer of the same type that has its own.
  void borrow_keys(Loader& loader) {
    const auto lender = loader.last_stored.find(get<std::string>(loader.settings.values(), "layer_types"));
    if (gated_ || lender == loader.last_stored.end() || lender->second.key_size != attention_.key_size ||
        lender->second.kv_heads != attention_.kv_heads || lender->second.heads != attention_.heads ||
        lender->second.window != attention_.window) {
      fail("layer {} shares keys, but no earlier layer has keys of its kind", loader.layer());
    }
    attention_.page_group = lender->second.page_group;
    attention_.page_offset = lender->second.page_offset;
    for (const char* role : {"attn_k", "attn_v", "attn_k_norm"}) loader.weights.names().skip(role);
    projections_ = loader.weights.linear("attn_q", query_width_, loader.width());
  }

  bool stores_last_keys_;
  bool gated_;
  bool images_see_ahead_;
  int rope_;
  int query_width_;
  int key_width_ = 0;
  Attention attention_;
  InputBalance balance_;
  Linear projections_;
  Linear output_;
  Linear distance_queries_;
  Linear distance_keys_;
};

}  // namespace

std::unique_ptr<Layer> load_attention(Loader& loader) { return std::make_unique<SelfAttention>(loader); }

}  // namespace rushlight
