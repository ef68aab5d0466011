#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "formats/checkpoint.h"
#include "models/layers/layer_inputs.h"
#include "rushlight/model_info.h"
#include "rushlight/options.h"

namespace rushlight {

// The one decoder, for every family, format and device.
class Decoder {
 public:
  // What a model is, checked as loading would check it, but without reading a matrix.
  struct Outline {
    ModelInfo info;
    CacheShape cache_shape;
  };
  static Outline outline(const Checkpoint& checkpoint, Backend& backend, Quantize quantize);

  Decoder(const Checkpoint& checkpoint, Backend& backend, Quantize quantize)
      : Decoder(checkpoint, backend, quantize, false) {}

  const ModelInfo& info() const { return outline_.info; }
  const CacheShape& cache_shape() const { return outline_.cache_shape; }

  // The logits of the batch's output rows, on the host, until the next call.
  // It asks `wanted` between layers, and gives up with no result if that says no.
  std::optional<Rows> forward(const Batch& batch, const std::function<bool()>& wanted);

 private:
  struct Block {
    std::vector<Branch> branches;  // Each adds to the stream,
    float scale = 1;               // which is then multiplied by this.
  };

  Decoder(const Checkpoint& checkpoint, Backend& backend, Quantize quantize, bool measure_only);
  void load_ends(Loader& loader);
  Rows embed(const Batch& batch);

  Step step_;
  Outline outline_;
  std::vector<Rope> ropes_;

  std::shared_ptr<const Matrix> embeddings_;
  float embedding_scale_ = 1;
  std::shared_ptr<const Matrix> position_embeddings_;
  std::vector<int> positions_;
  std::optional<LayerInputs> layer_inputs_;
  std::vector<Block> blocks_;
  Norm final_norm_;
  Linear head_;
  float logit_cap_ = 0;
};

}  // namespace rushlight
