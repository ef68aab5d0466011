#pragma once

#include "models/transformer.h"

namespace rushlight {

// A transformer that predicts the next token.
class Decoder {
 public:
  // What a model is, checked as loading would check it, but without reading a matrix.
  struct Outline {
    ModelInfo info;
    CacheShape cache_shape;
    int width = 0;
  };
  static Outline outline(const Checkpoint& checkpoint, Backend& backend, Quantize quantize);

  Decoder(const Checkpoint& checkpoint, Backend& backend, Quantize quantize)
      : Decoder(checkpoint, backend, quantize, false) {}

  const ModelInfo& info() const { return body_.info(); }
  const CacheShape& cache_shape() const { return body_.cache_shape(); }

  // The logits of the batch's output rows, on the host, until the next call.
  // It asks `wanted` between layers, and gives up with no result if that says no.
  std::optional<Rows> forward(const Batch& batch, const std::function<bool()>& wanted);

 private:
  Decoder(const Checkpoint& checkpoint, Backend& backend, Quantize quantize, bool measure_only);
  void load_head(Loader& loader);

  Step step_;
  Linear head_;
  float logit_cap_ = 0;
  Transformer body_;  // Last, since making it loads the head.
};

}  // namespace rushlight
