#pragma once

#include "models/layers/loader.h"

namespace rushlight {

// A small extra input for each layer, made once for each token from its id and its embedding.
class LayerInputs {
 public:
  // Of one layer's input; 0 in a model that has none.
  static int size(const Loader& loader) { return loader.settings.count("hidden_size_per_layer_input"); }
  // The branch through which the current layer reads its input.
  static std::unique_ptr<Layer> load_reader(Loader& loader);

  explicit LayerInputs(Loader& loader);
  // Sets `step.layer_inputs`.
  void compute(Step& step, Rows embeddings) const;

 private:
  std::shared_ptr<const Matrix> table_;
  Linear projection_;
  Norm norm_;
};

}  // namespace rushlight
