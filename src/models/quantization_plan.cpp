#include "models/quantization_plan.h"

#include <algorithm>

namespace rushlight {
namespace {

// Most matrices get four bits. More go where errors cost the most: to the head and the attention's values,
// and to the MLP's way back into the residual stream, above all in the first and last layers.
int q4_bits(const MatrixPlace& matrix) {
  const std::string_view role = matrix.role;
  if (role == "output" || role == "token_embd" || role.starts_with("attn_v")) return 6;
  if (!role.starts_with("ffn_down")) return 4;
  const int from_end = std::min(matrix.layer, matrix.layers - 1 - matrix.layer);
  return from_end < matrix.layers / 8 ? 6 : 5;
}

}  // namespace

std::optional<WeightType> planned_type(Quantize quantize, const MatrixPlace& matrix) {
  using enum WeightType;
  // Routers, classifiers, patch embeddings and recurrent rates are tiny, and decide too much to be rounded.
  const bool delicate = matrix.role.starts_with("ffn_gate_inp") || matrix.role.starts_with("cls") ||
                        matrix.role == "ssm_alpha" || matrix.role == "ssm_beta" ||
                        matrix.role == "patch_embd";
  if (quantize == Quantize::kNone || delicate || matrix.columns % 32 != 0) return std::nullopt;
  if (quantize == Quantize::kQ8) return kQ8_0;

  // By bits, from four. Where 256 does not divide the width, the next larger type with blocks of 32 stands
  // in.
  constexpr WeightType kBlocksOf256[] = {kQ4_K, kQ5_K, kQ6_K};
  constexpr WeightType kBlocksOf32[] = {kQ5_0, kQ5_1, kQ8_0};
  return (matrix.columns % 256 == 0 ? kBlocksOf256 : kBlocksOf32)[q4_bits(matrix) - 4];
}

}  // namespace rushlight
