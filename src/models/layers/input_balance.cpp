#include "models/layers/input_balance.h"

#include <algorithm>
#include <cmath>

#include "formats/tensor_views.h"

namespace rushlight {
namespace {

// Each column's length beside that of the median one, within bounds.
std::vector<float> factors_for(const Tensor& matrix) {
  constexpr float kLeastFactor = 1.0F / 16;  // The queries and keys may still need the channel.
  const std::vector<float> values = matrix.to_floats();
  std::vector<float> factors(matrix.columns());
  for (size_t row = 0; row < values.size(); row += factors.size()) {
    for (size_t at = 0; at < factors.size(); ++at) factors[at] += values[row + at] * values[row + at];
  }
  std::vector<float> sorted = factors;
  const auto median = sorted.begin() + std::ssize(sorted) / 2;
  std::ranges::nth_element(sorted, median);
  for (float& factor : factors)
    factor = factor < *median ? std::max(std::sqrt(factor / *median), kLeastFactor) : 1;
  return factors;
}

}  // namespace

InputBalance::InputBalance(Loader& loader, std::vector<Weights::Taken>& parts) {
  // Disentangled attention puts other rows through the same projections.
  if (loader.family.norm_placement != NormPlacement::kAfterSum ||
      loader.family.distances == Distances::kDisentangled || loader.weights.measuring() ||
      !std::ranges::all_of(parts, [&](const Weights::Taken& part) {
        return loader.weights.plan(part).quantize.has_value();
      })) {
    return;
  }
  const std::vector<float> factors = factors_for(parts.back().matrix);
  for (Weights::Taken& part : parts) {
    std::vector<float> values = part.matrix.to_floats();
    for (auto value = values.begin(); value != values.end();) {
      for (const float factor : factors) *value++ /= factor;
    }
    part.matrix = from_floats(part.matrix.shape, std::move(values));
  }
  factors_ = loader.backend.prepare_vector(factors);
}

Rows InputBalance::apply(Step& step, Rows in) const {
  if (!factors_) return in;
  const Rows balanced = step.scratch(in.width).slice(0, in.count);
  step.ops.gate(balanced, in, repeated(factors_, in), Activation::kNone, 1, Write::kReplace);
  return balanced;
}

}  // namespace rushlight
