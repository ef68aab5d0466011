#include "models/layers/layer_inputs.h"

#include <cmath>
#include <numbers>

namespace rushlight {
namespace {

class InputReader final : public Layer {
 public:
  explicit InputReader(Loader& loader)
      : first_column_(times(loader.layer(), LayerInputs::size(loader))),
        gate_(loader.weights.linear("inp_gate", LayerInputs::size(loader), loader.width())),
        output_(loader.output("proj", LayerInputs::size(loader))) {
    gate_.activation = loader.activation();
  }

  void forward(Step& step, Rows out, Rows in, Write write) const override {
    constexpr float kMeanOfTwo = 1 / std::numbers::sqrt2_v<float>;  // The input is the sum of two parts.
    const Rows gated = step.scratch(gate_.outputs());
    step.ops.linear(gated, in, gate_, Write::kReplace);
    step.ops.gate(gated, gated, step.fit(step.layer_inputs).columns(first_column_, gated.width),
                  Activation::kNone, kMeanOfTwo, Write::kReplace);
    step.ops.linear(out, gated, output_, write);
  }

 private:
  int first_column_;
  Linear gate_;
  Linear output_;
};

}  // namespace

std::unique_ptr<Layer> LayerInputs::load_reader(Loader& loader) {
  return std::make_unique<InputReader>(loader);
}

LayerInputs::LayerInputs(Loader& loader) : norm_(loader.norm("per_layer_proj_norm", size(loader))) {
  const int all = times(loader.settings.size("num_hidden_layers"), size(loader));
  table_ = loader.weights.table("per_layer_token_embd", loader.settings.size("vocab_size"), all);
  projection_ = loader.weights.linear("per_layer_model_proj", all, loader.width());
  projection_.scale = 1 / std::sqrt(static_cast<float>(loader.width()));
}

void LayerInputs::compute(Step& step, Rows embeddings) const {
  const Rows inputs = step.layer_inputs = step.scratch(projection_.outputs());
  step.ops.linear(inputs, embeddings, projection_, Write::kReplace);
  step.ops.norm(inputs, inputs, norm_, Write::kReplace);
  step.ops.gather(inputs, *table_, step.batch().tokens, std::sqrt(static_cast<float>(norm_.width)),
                  Write::kAdd);
}

}  // namespace rushlight
