#pragma once

#include <optional>
#include <string_view>

#include "formats/weight_type.h"
#include "rushlight/options.h"

namespace rushlight {

// A floating-point matrix, and its place in the model.
struct MatrixPlace {
  std::string_view role;  // Its GGUF name; for a fused tensor, that of the part.
  int columns = 0;
  int layer = 0;
  int layers = 0;
};

// The type that `quantize` holds the matrix in, if it changes it.
std::optional<WeightType> planned_type(Quantize quantize, const MatrixPlace& matrix);

}  // namespace rushlight
