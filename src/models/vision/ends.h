#pragma once

#include "models/layers/loader.h"
#include "models/vision/model.h"

// The two ends of a tower: from pixels to its first layer, and from its last to the decoder.
namespace rushlight {

// The patches of a tile, in the order in which the tower takes them: window by window, and within each,
// those that merge into one token together. No layer then has to move a row.
struct PatchOrder {
  PatchOrder(const VisionModel& model, Extent tile);

  Extent grid;                    // In patches.
  std::vector<Place> places;      // Of each patch: 0, its line and its column.
  std::vector<int> tokens;        // Where each merged square comes among the tile's, row by row.
  std::vector<RowRange> windows;  // There is one if the model has none.
};

class PatchEmbedder {
 public:
  PatchEmbedder(Loader& loader, const VisionModel& model);

  // How many rows follow the patches: 1 for a class token.
  int extra_rows() const { return class_row_.empty() ? 0 : 1; }
  // The stream, in the step's scratch.
  Rows forward(Step& step, const Bitmap& tile, const PatchOrder& order) const;

 private:
  std::vector<float> read_weights(Loader& loader) const;
  void load_positions(Loader& loader);
  void add_position(float* out, const Place& place, Extent grid) const;

  const VisionModel& model_;
  int side_;
  int width_;
  Linear projection_;
  Tensor positions_;
  std::vector<float> class_row_;
  Norm norm_;
};

class Projector {
 public:
  // Its roles begin with `start`. `before` is for each patch.
  Projector(Loader& loader, const VisionModel& model, const std::string& start, Norm before, int text_width);

  // A row for each square of patches, on the host, until the step goes on.
  Rows forward(Step& step, Rows patches) const;

 private:
  Rows merged(Step& step, Rows patches) const;

  int group_;  // Patches in a token.
  bool averages_;
  Norm before_;
  Vector offsets_;  // The merged row becomes (gain * row - offsets) * factors.
  Vector factors_;
  float gain_ = 1;
  Norm after_;
  std::vector<Linear> products_;
};

}  // namespace rushlight
