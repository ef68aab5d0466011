#include "base/error.h"
#include "models/layers/layer_inputs.h"
#include "models/layers/loader.h"
#include "models/read_settings.h"

// How a layer of the model is put together from layer kinds and norms.
namespace rushlight {
namespace {

// The sum of two branches of the same input.
class SideBySide final : public Layer {
 public:
  SideBySide(Branch first, Branch second) : first_(std::move(first)), second_(std::move(second)) {}

  void forward(Step& step, Rows out, Rows in, Write write) const override {
    first_.forward(step, out, in, write);
    second_.forward(step, out, in, Write::kAdd);
  }

 private:
  Branch first_;
  Branch second_;
};

std::unique_ptr<Layer> side_by_side(Branch first, Branch second) {
  return std::make_unique<SideBySide>(std::move(first), std::move(second));
}

std::unique_ptr<Layer> load_mixer(Loader& loader) {
  if (get<std::string>(loader.settings.values(), "layer_types") != kLinearAttention) {
    return loader.family.latent_attention ? load_latent_attention(loader) : load_attention(loader);
  }
  if (loader.family.recurrent == RecurrentKind::kNone) {
    fail("layer {} is recurrent, which this family's layers cannot be", loader.layer());
  }
  return loader.family.recurrent == RecurrentKind::kGatedDelta ? load_gated_delta(loader)
                                                               : load_mamba2(loader);
}

// Which layers have experts is read from the tensors, since GGUF does not always record it.
Branch load_feed_forward(Loader& loader) {
  const auto norm = [&](const char* role) { return loader.norm(role, loader.width()); };
  const bool routed = loader.weights.has("ffn_gate_inp");
  const bool shared = loader.weights.has("ffn_down_shexp");
  if (routed && loader.weights.has("post_ffw_norm_1")) {
    Branch dense{norm("ffn_norm"), load_mlp(loader), norm("post_ffw_norm_1")};
    return {.layer = side_by_side(std::move(dense), {{}, load_experts(loader), norm("post_ffw_norm_2")})};
  }
  Branch branch{.before = norm("ffn_norm"),
                .layer = routed   ? load_experts(loader)
                         : shared ? load_shared_expert(loader)
                                  : load_mlp(loader)};
  if (routed && shared) {
    branch.layer = side_by_side({.layer = std::move(branch.layer)}, {.layer = load_shared_expert(loader)});
  }
  return branch;
}

}  // namespace

std::vector<Branch> load_branches(Loader& loader) {
  const auto norm = [&](const char* role) { return loader.norm(role, loader.width()); };
  std::vector<Branch> branches;
  if (loader.family.norm_placement == NormPlacement::kAfterSum) {
    branches.push_back({.layer = load_mixer(loader), .sum = norm("attn_output_norm")});
    branches.push_back({.layer = load_mlp(loader), .sum = norm("layer_output_norm")});
    if (loader.layer() == 0 && loader.settings.count("conv_kernel_size") > 0) {
      Branch whole{.layer = load_convolved(loader, std::exchange(branches, {})), .sum = norm("conv_norm")};
      branches.push_back(std::move(whole));
    }
    return branches;
  }
  branches.push_back({.before = loader.settings.flag("input_is_normalized") ? Norm{} : norm("attn_norm"),
                      .layer = load_mixer(loader)});
  if (loader.family.norm_placement == NormPlacement::kShared) {
    branches[0].layer = side_by_side({.layer = std::move(branches[0].layer)}, {.layer = load_mlp(loader)});
    return branches;
  }
  branches.push_back(load_feed_forward(loader));
  if (loader.family.norm_placement == NormPlacement::kBeforeAndAfter) {
    branches[0].after = norm("post_attention_norm");
    branches[1].after = norm("post_ffw_norm");
  }
  if (LayerInputs::size(loader) > 0) {
    branches.push_back({.layer = LayerInputs::load_reader(loader), .after = norm("post_norm")});
  }
  return branches;
}

}  // namespace rushlight
