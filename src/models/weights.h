#pragma once

#include <string>
#include <vector>

#include "backend/backend.h"
#include "models/tensor_names.h"
#include "rushlight/model_info.h"
#include "rushlight/options.h"

namespace rushlight {

// Hands out a checkpoint's tensors by role, prepared by the back end, and adds up what they cost.
class Weights {
 public:
  struct Options {
    Quantize quantize = Quantize::kNone;
    bool measure_only = false;  // Check and count the matrices, but read none.
    int layers = 0;
  };
  // One of the matrices that a Linear stacks.
  struct Part {
    std::string role;
    int rows = 0;
  };
  struct Taken {
    std::string role;
    Tensor matrix;
    std::vector<float> bias;  // Empty if the file has none.
  };

  Weights(const Checkpoint& checkpoint, const Family& family, Backend& backend, Options options,
          ModelInfo& info);

  TensorNames& names() { return names_; }
  bool has(const std::string& role, std::string_view suffix = "weight") const {
    return names_.find(role, suffix).has_value();
  }

  bool quantized(const std::string& role) const { return names_.quantized(names_.require(role, "weight")); }

  int rows(const std::string& role) const { return names_.rows(names_.require(role, "weight")); }
  bool measuring() const { return options_.measure_only; }

  Tensor tensor(const std::string& role, const std::vector<std::int64_t>& shape,
                std::string_view suffix = "weight");
  std::vector<float> values(const std::string& role, int count, std::string_view suffix = "weight");
  Vector vector(const std::string& role, int count, std::string_view suffix = "weight");

  // Each part's rows: from the tensor `fused` if the file has it, and otherwise from the part's own.
  // With `slices`, each tensor is a stack of that many.
  std::vector<Taken> take(const std::vector<Part>& parts, int columns, const std::string& fused = "",
                          int slices = 0);
  // How `prepare` would hold it.
  Backend::Use plan(const Taken& part) const;
  // `share` is how much of it each token uses.
  Linear prepare(const std::vector<Taken>& parts, double share = 1);
  Linear linear(const std::string& role, int rows, int columns) {
    return prepare(take({{role, rows}}, columns));
  }
  // A table that stays in its file.
  std::shared_ptr<const Matrix> table(const std::string& role, int rows, int columns);

 private:
  std::shared_ptr<const Matrix> matrix(const Tensor& tensor, Backend::Use use, double share);

  TensorNames names_;
  Backend& backend_;
  Options options_;
  bool transposed_;
  ModelInfo& info_;
};

}  // namespace rushlight
