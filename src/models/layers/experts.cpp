#include <cmath>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "models/layers/loader.h"

namespace rushlight {
namespace {

Routing read_routing(Loader& loader, int count) {
  const Settings& settings = loader.settings;
  Weights& weights = loader.weights;
  const bool biased = weights.has("exp_probs_b", "bias");
  const auto scoring = get_or<std::string>(settings.values(), "scoring_func", biased ? "sigmoid" : "softmax");
  if (scoring != "softmax" && scoring != "sigmoid") fail("the scoring_func \"{}\" is not supported", scoring);
  const int groups = std::max(1, settings.count("n_group"));
  const Routing routing = {
      .chosen = settings.size("num_experts_per_tok"),
      .sigmoid = scoring == "sigmoid",
      .selection_bias = biased ? weights.vector("exp_probs_b", count, "bias") : nullptr,
      .groups = groups,
      .chosen_groups = groups > 1 ? settings.size("topk_group") : 1,
      .normalize = settings.flag("norm_topk_prob"),
      .scale = settings.number("routed_scaling_factor", 1) * settings.number("residual_multiplier", 1),
      .expert_scales =
          weights.has("ffn_down_exps.scale") ? weights.vector("ffn_down_exps.scale", count) : nullptr};
  if (count % groups != 0 || routing.chosen_groups > groups ||
      routing.chosen > count / groups * routing.chosen_groups) {
    fail("{} of {} experts cannot be chosen from {} of {} groups", routing.chosen, count,
         routing.chosen_groups, groups);
  }
  return routing;
}

// gpt-oss's safetensors alternate gate and up rows. Unless they are MXFP4, they are also [inputs, outputs].
std::vector<Weights::Taken> take_interleaved(Weights& weights, int count, int wide, int width) {
  const auto matrix = [&](const char* role, int rows, int columns) {
    return weights.quantized(role) ? weights.tensor(role, {count, rows, columns})
                                   : transposed(weights.tensor(role, {count, columns, rows}));
  };
  const Tensor both = matrix("ffn_gate_up_exps", 2 * wide, width);
  std::vector<Weights::Taken> parts = {{"ffn_gate_exps", in_slices(every(both, 2, 0, 1), count)},
                                       {"ffn_up_exps", in_slices(every(both, 2, 1, 1), count)},
                                       {"ffn_down_exps", matrix("ffn_down_exps", width, wide),
                                        weights.tensor("ffn_down_exps", {count, width}, "bias").to_floats()}};
  for (int which = 0;
       const float bias : weights.tensor("ffn_gate_up_exps", {count, 2 * wide}, "bias").to_floats()) {
    parts[which++ % 2].bias.push_back(bias);
  }
  return parts;
}

class RoutedExperts final : public Layer {
 public:
  explicit RoutedExperts(Loader& loader) {
    Weights& weights = loader.weights;
    const int width = loader.width();
    const int count = loader.settings.size("num_experts");
    const int wide = loader.settings.size(
        loader.settings.has("moe_intermediate_size") ? "moe_intermediate_size" : "intermediate_size");
    router_ = weights.linear("ffn_gate_inp", count, width);
    experts_.routing = read_routing(loader, count);
    if (weights.has("ffn_gate_inp.scale")) {
      router_norm_ = {
          .width = width, .epsilon = loader.epsilon(), .weight = weights.vector("ffn_gate_inp.scale", width)};
      router_.scale = 1 / std::sqrt(static_cast<float>(width));
      input_norm_ = loader.norm("pre_ffw_norm_2", width);
    }

    const bool clamped = loader.family.clamped_experts;
    std::vector<Weights::Taken> parts;
    if (clamped && loader.format == Format::kSafetensors) {
      parts = take_interleaved(weights, count, wide, width);
    } else {
      parts =
          weights.take({{"ffn_gate_exps", wide}, {"ffn_up_exps", wide}}, width, "ffn_gate_up_exps", count);
      parts.push_back(weights.take({{"ffn_down_exps", width}}, wide, "", count)[0]);
    }
    const double share = static_cast<double>(experts_.routing.chosen) / count;
    experts_.gate = weights.prepare({parts[0]}, share);
    experts_.up = weights.prepare({parts[1]}, share);
    experts_.down = weights.prepare({parts[2]}, share);
    experts_.gate.activation = clamped ? Activation::kClampedSwish : loader.activation();
    experts_.up.activation = clamped ? Activation::kClampedPlusOne : Activation::kNone;
  }

  void forward(Step& step, Rows out, Rows in, Write write) const override {
    const Rows logits = step.scratch(router_.outputs());
    step.ops.linear(logits, step.normalized(in, router_norm_), router_, Write::kReplace);
    step.ops.experts(out, step.normalized(in, input_norm_), logits, experts_, write);
  }

 private:
  Norm router_norm_;  // Only where the router and the experts each normalize the stream in their own way.
  Norm input_norm_;
  Linear router_;
  Experts experts_;
};

}  // namespace

std::unique_ptr<Layer> load_experts(Loader& loader) { return std::make_unique<RoutedExperts>(loader); }

}  // namespace rushlight
