#pragma once

#include <array>

#include "models/vision/family.h"

namespace rushlight {

// The seeing half of a model as its files describe it, with no weight read. It is immutable.
class VisionModel {
 public:
  // `whole` is a folder's checkpoint, or an mmproj file.
  explicit VisionModel(const Checkpoint& whole);

  const VisionFamily& family() const { return family_; }
  // Only the tower's and the projector's tensors, without the roots of their names.
  const Checkpoint& checkpoint() const { return checkpoint_; }
  const Settings& settings() const { return settings_; }
  const Settings& processor() const { return processor_; }

  // In pixels: a tile, in a model that has them, and the side of the square that becomes a token.
  Extent tile() const { return {settings_.size("image_size"), settings_.size("image_size")}; }
  int token_side() const { return times(settings_.size("patch_size"), settings_.size("merge_size")); }

  // A channel's byte becomes (byte / 255 - mean) / deviation.
  const std::array<float, kChannels>& means() const { return means_; }
  const std::array<float, kChannels>& deviations() const { return deviations_; }

  ImageLayout layout(Extent image) const;
  std::vector<Bitmap> tiles(const Bitmap& image, int threads) const;

 private:
  void read_colors();

  VisionFamily family_;
  Checkpoint checkpoint_;
  Settings settings_;
  Settings processor_;
  Filter filter_;
  std::array<float, kChannels> means_{};
  std::array<float, kChannels> deviations_{1, 1, 1};
};

}  // namespace rushlight
