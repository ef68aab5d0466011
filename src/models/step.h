#pragma once

#include <vector>

#include "backend/backend.h"
#include "models/rope.h"

namespace rushlight {

// A vector as every row of something shaped like `rows`. It is only for reading.
inline Rows repeated(const Vector& vector, Rows rows) {
  return {const_cast<float*>(vector.get()), rows.count, rows.width, 0};
}

// One pass over the layers: its batch, and the activations that it works in.
// The buffers grow to the largest step so far, so that decoding allocates nothing.
class Step {
 public:
  explicit Step(Backend& backend) : ops(backend) {}

  // With no `places`, each row's follows from its position and its sequence's images.
  void begin(const Batch& batch, const std::vector<Rope>& ropes, std::span<const Place> places = {});
  // The same rows, as other sequences.
  void regroup(const Batch& batch) { batch_ = batch; }
  const Batch& batch() const { return batch_; }
  Rows angles(int rope) const { return angles_[rope]; }

  // [rows, width] that last as long as the innermost Frame.
  Rows scratch(int width);

  // `rows` through a norm, in scratch; or themselves, if there is no norm.
  Rows normalized(Rows rows, const Norm& norm);

  // `rows` through a product, in scratch.
  Rows projected(Rows rows, const Linear& linear);
  void scale(Rows rows, float factor) {
    ops.gate(rows, rows, {}, Activation::kNone, factor, Write::kReplace);
  }

  class Frame {
   public:
    explicit Frame(Step& step) : step_(step), depth_(step.live_.size()) {}
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;
    ~Frame() { step_.live_.resize(depth_); }

   private:
    Step& step_;
    size_t depth_;
  };

  // Once the last key is stored, only the output rows matter. This drops the others from
  // the batch and from all scratch; views made before it go through `fit`.
  void keep_outputs();
  Rows fit(Rows rows) const { return rows.slice(0, batch_.rows()); }

  Backend& ops;
  Rows layer_inputs;  // [tokens, layers * size], in models that give each layer an input of its own.

 private:
  struct Buffer {
    Memory memory;
    size_t bytes = 0;
  };

  Batch batch_;
  std::vector<Buffer> buffers_;
  std::vector<Rows> live_;  // live_[i] is in buffers_[i].
  std::vector<Rows> angles_;
  std::vector<float> host_angles_;
  std::vector<int> kept_;
};

}  // namespace rushlight
