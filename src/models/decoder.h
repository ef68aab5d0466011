#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "formats/checkpoint.h"
#include "models/cache_shape.h"
#include "models/layers/layer.h"
#include "rushlight/model_info.h"
#include "rushlight/options.h"

namespace rushlight {

// The one decoder, for every family, format and device.
class Decoder {
 public:
  Decoder(const Checkpoint& checkpoint, Backend& backend, Quantize quantize);

  const ModelInfo& info() const { return info_; }
  const CacheShape& cache_shape() const { return cache_shape_; }

  // The logits of the batch's output rows, on the host, until the next call.
  // It asks `wanted` between layers, and gives up with no result if that says no.
  std::optional<Rows> forward(const Batch& batch, const std::function<bool()>& wanted);

 private:
  void load(const Checkpoint& checkpoint, Quantize quantize);

  Step step_;
  ModelInfo info_;
  CacheShape cache_shape_;
  std::vector<Rope> ropes_;

  std::shared_ptr<const Matrix> embeddings_;
  std::vector<Branch> branches_;
  Norm final_norm_;
  Linear head_;
};

}  // namespace rushlight
