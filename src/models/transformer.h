#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "formats/checkpoint.h"
#include "models/layers/layer_inputs.h"
#include "rushlight/model_info.h"
#include "rushlight/options.h"

namespace rushlight {

// The one transformer, for every family, format and device: from tokens to their final hidden states.
// A decoder or an encoder puts its head on it.
class Transformer {
 public:
  struct Options {
    Quantize quantize = Quantize::kNone;
    bool measure_only = false;  // Check and count the matrices, but read none.
    bool keeps_keys = true;     // Whether a sequence goes on in later steps.
  };

  // `load_head` is called before anything else is read.
  Transformer(const Checkpoint& checkpoint, Backend& backend, Options options,
              const std::function<void(Loader&)>& load_head);

  const ModelInfo& info() const { return info_; }
  const CacheShape& cache_shape() const { return cache_shape_; }
  int width() const { return embeddings_->columns; }

  // The batch's output rows, in the step's scratch.
  // It asks `wanted` between layers, and gives up with no result if that says no.
  std::optional<Rows> forward(Step& step, const Batch& batch, const std::function<bool()>& wanted);

 private:
  struct Block {
    std::vector<Branch> branches;  // Each adds to the stream,
    float scale = 1;               // which is then multiplied by this.
  };

  void load_ends(Loader& loader);
  Rows embed(Step& step);

  ModelInfo info_;
  CacheShape cache_shape_;
  std::vector<Rope> ropes_;

  std::shared_ptr<const Matrix> embeddings_;
  float embedding_scale_ = 1;
  std::shared_ptr<const Matrix> position_embeddings_;
  int position_offset_ = 0;
  std::shared_ptr<const Matrix> segment_embeddings_;
  std::vector<int> indexes_;
  Norm embedding_norm_;
  std::optional<LayerInputs> layer_inputs_;
  std::vector<Block> blocks_;
  Norm final_norm_;
};

}  // namespace rushlight
