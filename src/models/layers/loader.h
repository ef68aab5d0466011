#pragma once

#include "models/cache_shape.h"
#include "models/layers/layer.h"
#include "models/weights.h"

namespace rushlight {

// What a layer is built from, and the parts of the model that layers add to.
struct Loader {
  const Family& family;
  Format format;
  Backend& backend;
  Weights& weights;
  Settings settings;  // As the current layer sees them.
  bool last_layer = false;

  std::vector<float> rope_divisors;
  std::vector<Rope> ropes;
  CacheShape cache;

  int width() const { return settings.size("hidden_size"); }
  Norm norm(const std::string& role, int size) const { return weights.norm(role, size, settings); }
  Activation activation() const;
  // The index of the rope in `ropes`.
  int share_rope(const Rope& rope);
  // Gives a layer its place in the pages of the layers with the same window.
  void place_in_pages(Attention& attention);
};

std::unique_ptr<Layer> load_attention(Loader& loader);
std::unique_ptr<Layer> load_mlp(Loader& loader);

}  // namespace rushlight
