#include "models/quantization_plan.h"

namespace rushlight {

std::optional<WeightType> planned_type(Quantize quantize, const MatrixPlace& matrix) {
  // Routers and the recurrent layers' rates are tiny, and decide too much to be rounded.
  const bool delicate =
      matrix.role.starts_with("ffn_gate_inp") || matrix.role == "ssm_alpha" || matrix.role == "ssm_beta";
  if (quantize == Quantize::kNone || delicate || matrix.columns % 32 != 0) return std::nullopt;
  return WeightType::kQ8_0;
}

}  // namespace rushlight
