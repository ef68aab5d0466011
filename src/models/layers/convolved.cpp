#include <algorithm>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "models/layers/loader.h"

namespace rushlight {
namespace {

// DeBERTa-v2's first layer. The convolution is a product with each token's neighbours laid side by side.
class Convolved final : public Layer {
 public:
  Convolved(Loader& loader, std::vector<Branch> branches)
      : branches_(std::move(branches)), taps_(loader.settings.size("conv_kernel_size")) {
    if (taps_ % 2 == 0) fail("conv_kernel_size must be odd, not {}", taps_);
    const int width = loader.width();
    const Tensor stored = loader.weights.tensor("conv", {width, width, taps_});
    const Tensor matrix =
        from_floats({width, times(taps_, width)},
                    loader.weights.measuring() ? std::vector<float>() : transposed(stored).to_floats());
    convolution_ = loader.weights.prepare({{"conv", matrix, loader.weights.values("conv", width, "bias")}});
    convolution_.activation = loader.activation("conv_act");
  }

  // The stream is both `in` and `out`.
  void forward(Step& step, Rows out, Rows in, Write) const override {
    const Rows neighbours = step.scratch(taps_ * in.width);
    const auto copy = [&](Rows to, Rows from, float scale) {
      step.ops.gate(to, from, {}, Activation::kNone, scale, Write::kReplace);
    };
    for (int tap = 0; tap < taps_; ++tap) {
      const Rows part = neighbours.columns(tap * in.width, in.width);
      const int shift = tap - taps_ / 2;
      copy(part, in, 0);  // What lies past either end of a text.
      for (const Batch::Sequence& sequence : step.batch().sequences) {
        const int count = sequence.rows - std::abs(shift);
        const int first = sequence.first_row + std::max(-shift, 0);
        if (count > 0) copy(part.slice(first, count), in.slice(first + shift, count), 1);
      }
    }
    for (const Branch& branch : branches_) branch.forward(step, out, out, Write::kAdd);
    step.ops.linear(step.fit(out), step.fit(neighbours), convolution_, Write::kAdd);
  }

 private:
  std::vector<Branch> branches_;
  int taps_;
  Linear convolution_;
};

}  // namespace

std::unique_ptr<Layer> load_convolved(Loader& loader, std::vector<Branch> branches) {
  return std::make_unique<Convolved>(loader, std::move(branches));
}

}  // namespace rushlight
