#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "models/family.h"
#include "rushlight/options.h"

namespace rushlight {

// Hands out a checkpoint's tensors by role, checked against the shape that the settings imply and
// prepared by the back end. It keeps count, so that no tensor is left unexplained.
class Weights {
 public:
  // One of the matrices that a Linear stacks.
  struct Part {
    std::string role;
    int rows;
  };

  Weights(const Checkpoint& checkpoint, const Family& family, Backend& backend, Quantize quantize);

  // Roles now mean that layer's tensors; with no layer, the model's own.
  void enter_layer(std::optional<int> layer) { layer_ = layer; }

  bool has(const std::string& role, std::string_view suffix = "weight") const;
  Tensor take(const std::string& role, const std::vector<std::int64_t>& shape,
              std::string_view suffix = "weight");

  std::shared_ptr<const Matrix> matrix(const Tensor& tensor, bool multiplied = true);
  // With the biases that the file has.
  Linear linear(const std::vector<Part>& parts, int columns);
  Norm norm(const std::string& role, int width, const Settings& settings);

  void skip(const std::string& role);
  // Fails if any tensor was neither taken nor skipped.
  void require_all_taken() const;
  size_t multiplied_weights() const { return multiplied_weights_; }
  size_t resident_bytes() const { return resident_bytes_; }

 private:
  std::string name_of(const std::string& role, std::string_view suffix) const;

  const Checkpoint& checkpoint_;
  const Family& family_;
  Backend& backend_;
  Quantize quantize_;
  std::optional<int> layer_;
  std::set<std::string> taken_;
  size_t multiplied_weights_ = 0;
  size_t resident_bytes_ = 0;
};

}  // namespace rushlight
