#include "models/layers/loader.h"

namespace rushlight {
namespace {

class Mlp final : public Layer {
 public:
  explicit Mlp(Loader& loader) {
    const int wide = loader.settings.size("intermediate_size");
    gate_ = loader.weights.linear({{"ffn_gate", wide}}, loader.width());
    gate_.activation = loader.activation();
    up_ = loader.weights.linear({{"ffn_up", wide}}, loader.width());
    down_ = loader.weights.linear({{"ffn_down", loader.width()}}, wide);
  }

  void forward(Step& step, Rows out, Rows in, Write write) const override {
    const Rows wide = step.scratch(up_.outputs());
    step.ops.gated_linear(wide, in, gate_, up_);
    step.ops.linear(out, wide, down_, write);
  }

 private:
  Linear gate_;
  Linear up_;
  Linear down_;
};

}  // namespace

std::unique_ptr<Layer> load_mlp(Loader& loader) { return std::make_unique<Mlp>(loader); }

}  // namespace rushlight
