#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "models/family.h"

namespace rushlight {

// Finds a checkpoint's tensors by role, and keeps count, so that none is left unexplained.
class TensorNames {
 public:
  TensorNames(const Checkpoint& checkpoint, const Family& family);

  // Roles now mean that layer's tensors; with no layer, the model's own.
  void enter_layer(std::optional<int> layer) { layer_ = layer; }
  std::optional<int> layer() const { return layer_; }

  // The name of a role's "weight" or "bias" in this checkpoint, if it has one. It may hold a "*".
  std::optional<std::string> find(const std::string& role, std::string_view suffix) const;
  // The same, or an error that gives the name expected.
  std::string require(const std::string& role, std::string_view suffix) const;

  bool quantized(const std::string& name) const;
  int rows(const std::string& name) const;

  // Fails unless the tensor has this shape, dimensions of 1 aside. One with a "*" is that many tensors.
  Tensor take(const std::string& name, const std::vector<std::int64_t>& shape);
  // Takes the file's pages under the tensors taken so far out of resident memory.
  void release_taken();
  void skip(const std::string& role);
  // Skips those whose names begin so, at the top or under the root.
  void skip_all(std::string_view start);
  // Fails if any tensor of the text model's first `layers` was neither taken nor skipped.
  void require_all_taken(int layers, int draft_layers) const;

 private:
  std::vector<std::string> candidates(const std::string& role, std::string_view suffix) const;
  bool exists(const std::string& name) const;

  const Checkpoint& checkpoint_;
  const Family& family_;
  std::string root_;  // Of the text model's names, in safetensors.
  std::optional<int> layer_;
  std::set<std::string> taken_;
  std::vector<const Tensor*> unreleased_;
};

}  // namespace rushlight
