#pragma once

#include "models/family.h"
#include "models/vision/layout.h"

namespace rushlight {

// What a patch is told of its place, apart from any rope.
enum class PatchPositions {
  kNone,
  kLearned,       // A row for each patch of a tile, after one for any class token.
  kInterpolated,  // A square of rows, stretched over the image.
  kByAxis,        // A row for its column, plus a row for its line.
};

// How a lineage sees images: a tower, which is a transformer over patches, and a projector, which merges
// each square of patches into one token. A tower or projector has a part if `tower.tensors` has its role.
struct VisionFamily {
  // Its model_types are the whole checkpoint's, its architecture is mmproj's projector type, and its
  // settings are vision_config's.
  Family tower;
  std::vector<std::string> text_architectures;  // The GGUF models that such an mmproj file can serve.
  json::object processor;                       // Settings that preprocessor_config.json may leave out.
  ImageLayout (*layout)(const VisionModel& model, Extent image) = nullptr;

  std::string placeholder;  // What a chat template writes for an image,
  std::string written;      // and all that it would write, for one that knows only text.
  // The token that stands for each row. GGUF vocabularies can lack the first.
  std::vector<std::string> row_markers;

  PatchPositions positions = PatchPositions::kLearned;
  bool averages = false;  // The patches of a square, rather than joining them end to end.
  bool clamps = false;    // Gemma 4's layers, and its patches in safetensors, whose channels come last.

  // Derives the tower's settings from the checkpoint's own, and from the processor's.
  void (*adjust)(VisionFamily& family, json::object& settings, const Checkpoint& whole) = nullptr;
};

// The family of a model with a vision_config, or of an mmproj file. Fails, naming it, if it is not supported.
const VisionFamily& vision_family_of(const Checkpoint& checkpoint);

}  // namespace rushlight
