#pragma once

#include "models/encoder_input.h"
#include "models/transformer.h"

namespace rushlight {

// A transformer that reads each text whole, and gives vectors or labels' logits.
class Encoder {
 public:
  // With `measure_only`, it checks the checkpoint but reads no matrix, and cannot run.
  Encoder(const Checkpoint& checkpoint, Backend& backend, const EncoderSetup& setup, bool measure_only);

  const ModelInfo& info() const { return body_.info(); }
  int width() const { return body_.width(); }
  int outputs() const { return stages_.empty() ? width() : stages_.back().linear.outputs(); }
  int rows_for(const EncoderInput& input) const;

  // The inputs' rows end to end, on the host, until the next call. Each `may_run_with` the others.
  // It asks `wanted` between layers, and gives up with no result if that says no.
  std::optional<Rows> forward(std::span<const EncoderInput* const> inputs,
                              const std::function<bool()>& wanted);

 private:
  struct Stage {
    Linear linear;
    Norm norm;
  };

  void load_head(Loader& loader, const EncoderSetup& setup);
  void load_classifier(Loader& loader);
  std::optional<Pooling> pooling_for(const EncoderInput& input) const;
  void plan(std::span<const EncoderInput* const> inputs);

  Step step_;
  EncoderHead head_;
  std::optional<Pooling> own_pooling_;
  std::vector<Stage> stages_;
  Transformer body_;  // After those, since making it loads the head.

  Batch batch_;
  std::vector<RowRange> pooled_;
  std::vector<PageTable> spare_pages_;  // By group: all that any step has needed.
  std::vector<PageTable> tables_;       // [input][group]
};

}  // namespace rushlight
