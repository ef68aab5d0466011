#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "models/layers/loader.h"

// Layers that remember a sequence in a state of fixed size: a short convolution, then a recurrence.
namespace rushlight {
namespace {

constexpr int kMaxTaps = 64;

Convolution load_convolution(Loader& loader, int channels, int taps) {
  if (taps > kMaxTaps) fail("a convolution has {} taps, and the limit is {}", taps, kMaxTaps);
  if (loader.activation() != Activation::kSilu) fail("recurrent layers support only the silu activation");
  Weights& weights = loader.weights;
  return {
      .taps = taps,
      .weights = loader.backend.prepare_vector(
          transposed(weights.tensor("ssm_conv1d", {channels, taps})).to_floats()),
      .bias = weights.has("ssm_conv1d", "bias") ? weights.vector("ssm_conv1d", channels, "bias") : nullptr,
      .state_offset = loader.place_in_state(sizeof(float) * (taps - 1) * channels)};
}

// Adds the vectors that both kinds have to `shape`.
Recurrence load_recurrence(Loader& loader, Recurrence shape) {
  if (shape.heads % shape.key_heads != 0) {
    fail("{} recurrent heads cannot share {} key heads evenly", shape.heads, shape.key_heads);
  }
  std::vector<float> rates = loader.weights.values("ssm_a", shape.heads);
  if (loader.format == Format::kSafetensors) {
    std::ranges::transform(rates, rates.begin(), [](float log) { return -std::exp(log); });
  }
  shape.rates = loader.backend.prepare_vector(rates);
  shape.step_bias = loader.weights.vector("ssm_dt", shape.heads, "bias");
  shape.state_offset = loader.place_in_state(loader.backend.state_bytes(shape));
  return shape;
}

// Its projections are queries, keys, values, gates, strengths and steps.
class GatedDelta final : public Layer {
 public:
  explicit GatedDelta(Loader& loader) {
    const Settings& settings = loader.settings;
    recurrence_ =
        load_recurrence(loader, {.heads = settings.size("linear_num_value_heads"),
                                 .key_heads = settings.size("linear_num_key_heads"),
                                 .key_size = settings.size("linear_key_head_dim"),
                                 .value_size = settings.size("linear_value_head_dim"),
                                 .tiled = loader.format == Format::kGguf && loader.family.gguf_tiles_heads});
    key_width_ = times(recurrence_.key_heads, recurrence_.key_size);
    value_width_ = times(recurrence_.heads, recurrence_.value_size);
    projections_ = loader.weights.prepare(take_projections(loader.weights, loader.width()));
    convolution_ =
        load_convolution(loader, 2 * key_width_ + value_width_, settings.size("linear_conv_kernel_dim"));

    // Keys have length 1, and queries 1 / sqrt(size). An RMS norm gives length sqrt(size).
    const int size = recurrence_.key_size;
    const auto to_length = [&](double length) {
      const std::vector<float> factors(size, static_cast<float>(length / std::sqrt(size)));
      return Norm{.width = size,
                  .epsilon = 1e-6F / static_cast<float>(size),
                  .weight = loader.backend.prepare_vector(factors)};
    };
    key_norm_ = to_length(1);
    query_norm_ = to_length(1 / std::sqrt(size));
    output_norm_ = {.width = recurrence_.value_size,
                    .epsilon = loader.epsilon(),
                    .weight = loader.weights.vector("ssm_norm", recurrence_.value_size)};
    output_ = loader.output("ssm_out", value_width_);
  }

  void forward(Step& step, Rows out, Rows in, Write write) const override {
    Backend& ops = step.ops;
    const Rows projected = step.scratch(projections_.outputs());
    const int convolved = 2 * key_width_ + value_width_;
    const Heads heads = {projected.columns(0, key_width_), projected.columns(key_width_, key_width_),
                         projected.columns(2 * key_width_, value_width_)};
    const Rows strengths = projected.columns(convolved + value_width_, recurrence_.heads);
    const Rows steps = projected.columns(convolved + value_width_ + recurrence_.heads, recurrence_.heads);
    ops.linear(projected, in, projections_, Write::kReplace);
    ops.causal_conv(projected.columns(0, convolved), convolution_, step.batch());
    ops.norm(heads.queries, heads.queries, query_norm_, Write::kReplace);
    ops.norm(heads.keys, heads.keys, key_norm_, Write::kReplace);

    const Rows mixed = step.scratch(value_width_);
    ops.recurrence(mixed, heads, steps, strengths, recurrence_, step.batch());
    ops.norm(mixed, mixed, output_norm_, Write::kReplace);
    ops.gate(mixed, mixed, projected.columns(convolved, value_width_), Activation::kSilu, 1, Write::kReplace);
    ops.linear(out, mixed, output_, write);
  }

 private:
  // Files keep them apart, end to end, or dealt out among the key heads.
  std::vector<Weights::Taken> take_projections(Weights& weights, int width) const {
    std::vector<Weights::Taken> taken;
    const auto take = [&](const std::vector<Weights::Part>& parts, const char* dealt,
                          const std::vector<Weights::Part>& apart, const char* joined) {
      if (!weights.has(dealt)) {
        std::ranges::move(weights.take(apart, width, joined), std::back_inserter(taken));
        return;
      }
      int rows = 0;
      for (const Weights::Part& part : parts) rows += part.rows;
      const Tensor whole = weights.tensor(dealt, {rows, width});
      for (int first = 0; const Weights::Part& part : parts) {
        taken.push_back({part.role, every(whole, rows / recurrence_.key_heads, first,
                                          part.rows / recurrence_.key_heads)});
        first += part.rows / recurrence_.key_heads;
      }
    };
    take({{"attn_qkv", key_width_},
          {"attn_qkv", key_width_},
          {"attn_qkv", value_width_},
          {"attn_gate", value_width_}},
         "ssm_in", {{"attn_qkv", 2 * key_width_ + value_width_}, {"attn_gate", value_width_}},
         "attn_qkv_gate");
    const std::vector<Weights::Part> rates = {{"ssm_beta", recurrence_.heads},
                                              {"ssm_alpha", recurrence_.heads}};
    take(rates, "ssm_ba", rates, "ssm_beta_alpha");
    return taken;
  }

  int key_width_;
  int value_width_;
  Linear projections_;
  Convolution convolution_;
  Norm query_norm_;
  Norm key_norm_;
  Recurrence recurrence_;
  Norm output_norm_;
  Linear output_;
};

// Its projections are gates, values, keys, queries and steps, which the paper calls z, x, B, C and dt.
class Mamba2 final : public Layer {
 public:
  explicit Mamba2(Loader& loader) {
    const Settings& settings = loader.settings;
    const int heads = settings.size("mamba_n_heads");
    const bool sized = settings.has("mamba_d_head") && require(settings.values(), "mamba_d_head") != "auto";
    const int size = sized ? settings.size("mamba_d_head")
                           : std::max(1, times(settings.size("mamba_expand"), loader.width()) / heads);
    recurrence_ = load_recurrence(loader, {.heads = heads,
                                           .key_heads = settings.size("mamba_n_groups"),
                                           .key_size = settings.size("mamba_d_state"),
                                           .value_size = size,
                                           .skips = loader.weights.vector("ssm_d", heads)});
    key_width_ = times(recurrence_.key_heads, recurrence_.key_size);
    value_width_ = times(heads, size);
    projections_ = loader.weights.linear("ssm_in", 2 * value_width_ + 2 * key_width_ + heads, loader.width());
    convolution_ = load_convolution(loader, value_width_ + 2 * key_width_, settings.size("mamba_d_conv"));

    const int groups = recurrence_.key_heads;
    const int group_width = value_width_ / groups;
    const Tensor factors = loader.format == Format::kGguf
                               ? loader.weights.tensor("ssm_norm", {groups, group_width})
                               : loader.weights.tensor("ssm_norm", {value_width_});
    const Vector all = loader.backend.prepare_vector(factors.to_floats());
    for (int group = 0; group < groups; ++group) {
      group_norms_.push_back({.width = group_width,
                              .epsilon = loader.epsilon(),
                              .weight = Vector(all, all.get() + group * group_width)});
    }
    output_ = loader.output("ssm_out", value_width_);
  }

  void forward(Step& step, Rows out, Rows in, Write write) const override {
    Backend& ops = step.ops;
    const Rows projected = step.scratch(projections_.outputs());
    const Rows convolved = projected.columns(value_width_, value_width_ + 2 * key_width_);
    const Heads heads = {.queries = convolved.columns(value_width_ + key_width_, key_width_),
                         .keys = convolved.columns(value_width_, key_width_),
                         .values = convolved.columns(0, value_width_)};
    ops.linear(projected, in, projections_, Write::kReplace);
    ops.causal_conv(convolved, convolution_, step.batch());

    const Rows mixed = step.scratch(value_width_);
    ops.recurrence(mixed, heads, projected.columns(value_width_ + convolved.width, recurrence_.heads), {},
                   recurrence_, step.batch());
    ops.gate(mixed, mixed, projected.columns(0, value_width_), Activation::kSilu, 1, Write::kReplace);
    for (int first = 0; const Norm& norm : group_norms_) {
      ops.norm(mixed.columns(first, norm.width), mixed.columns(first, norm.width), norm, Write::kReplace);
      first += norm.width;
    }
    ops.linear(out, mixed, output_, write);
  }

 private:
  int key_width_;
  int value_width_;
  Linear projections_;
  Convolution convolution_;
  Recurrence recurrence_;
  std::vector<Norm> group_norms_;
  Linear output_;
};

}  // namespace

std::unique_ptr<Layer> load_gated_delta(Loader& loader) { return std::make_unique<GatedDelta>(loader); }

std::unique_ptr<Layer> load_mamba2(Loader& loader) { return std::make_unique<Mamba2>(loader); }

}  // namespace rushlight
