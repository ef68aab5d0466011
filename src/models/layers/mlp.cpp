#include "models/layers/input_balance.h"

namespace rushlight {
namespace {

class Mlp final : public Layer {
 public:
  // `kind` ends the roles of its tensors.
  Mlp(Loader& loader, const std::string& kind, int wide) {
    Weights& weights = loader.weights;
    const std::string fused = weights.has("ffn_gate" + kind) ? "" : "ffn_gate_up" + kind;
    auto parts = loader.family.gated_mlp ? weights.take({{"ffn_gate" + kind, wide}, {"ffn_up" + kind, wide}},
                                                        loader.width(), fused)
                                         : weights.take({{"ffn_up" + kind, wide}}, loader.width());
    balance_ = {loader, parts};
    if (loader.family.gated_mlp) gate_ = weights.prepare({parts.front()});
    up_ = weights.prepare({parts.back()});
    (loader.family.gated_mlp ? gate_ : up_).activation = loader.activation();
    down_ = loader.output("ffn_down" + kind, wide);
    if (!kind.empty() && weights.has("ffn_gate_inp" + kind)) {
      share_ = weights.linear("ffn_gate_inp" + kind, 1, loader.width());
    }
  }

  void forward(Step& step, Rows out, Rows in, Write write) const override {
    in = balance_.apply(step, in);
    const Rows wide = step.scratch(up_.outputs());
    gate_.parts.empty() ? step.ops.linear(wide, in, up_, Write::kReplace)
                        : step.ops.gated_linear(wide, in, gate_, up_);
    if (!share_.parts.empty()) {
      const Rows share = step.scratch(1);
      step.ops.linear(share, in, share_, Write::kReplace);
      step.ops.gate(wide, wide, share, Activation::kSigmoid, 1, Write::kReplace);
    }
    step.ops.linear(out, wide, down_, write);
  }

 private:
  InputBalance balance_;
  Linear gate_;
  Linear up_;
  Linear down_;
  Linear share_;  // How much of a shared expert each token takes.
};

}  // namespace

std::unique_ptr<Layer> load_mlp(Loader& loader) {
  return std::make_unique<Mlp>(loader, "", loader.settings.size("intermediate_size"));
}

std::unique_ptr<Layer> load_shared_expert(Loader& loader) {
  const Settings& settings = loader.settings;
  const int wide = settings.has("shared_expert_intermediate_size")
                       ? settings.size("shared_expert_intermediate_size")
                       : times(settings.size("n_shared_experts"), settings.size("moe_intermediate_size"));
  return std::make_unique<Mlp>(loader, "_shexp", wide);
}

}  // namespace rushlight
