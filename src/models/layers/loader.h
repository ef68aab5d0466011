#pragma once

#include <map>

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
  Settings settings;       // As the current layer sees them.
  bool keeps_keys = true;  // If not, each layer's keys and values take the place of the last one's.

  std::vector<Rope> ropes;
  CacheShape cache;
  std::map<std::string, Attention> last_stored;  // By layer type, for layers that read another's keys.
  std::shared_ptr<const Matrix> tied_embeddings;
  // What all layers know of distances.
  Vector distance_table;
  std::vector<float> distance_embeddings;  // [buckets, width]

  int layer() const { return weights.names().layer().value_or(0); }
  // How many layers, from the first, have keys or a state of their own.
  int storing_layers() const {
    return settings.size("num_hidden_layers") - settings.count("num_kv_shared_layers");
  }
  int width() const { return settings.size("hidden_size"); }
  float epsilon() const { return settings.number("rms_norm_eps"); }
  Activation activation(std::string_view setting = "hidden_act") const;

  Norm norm(const std::string& role, int size) const;
  // A branch's last projection, back into the stream.
  Linear output(const std::string& role, int columns) const;

  // The index of the rope in `ropes`.
  int share_rope(const Rope& rope);
  // Gives a layer its place in the pages of the layers with the same window.
  void place_in_pages(Attention& attention);
  // The offset of that many bytes in each sequence's state.
  size_t place_in_state(size_t bytes);
};

// The branches of the current layer of the model.
std::vector<Branch> load_branches(Loader& loader);
// The same, where products may have bounds on their inputs and outputs.
std::vector<Branch> load_clamped_branches(Loader& loader);

// Reads the tables that all layers share, if attention depends on distances.
void load_distances(Loader& loader);
// For each head, the distance embeddings through its part of `projection`.
Linear project_distances(Loader& loader, const Weights::Taken& projection, const Attention& attention);

// The branches, and then a convolution of what the stream was before them.
std::unique_ptr<Layer> load_convolved(Loader& loader, std::vector<Branch> branches);
std::unique_ptr<Layer> load_attention(Loader& loader);
std::unique_ptr<Layer> load_latent_attention(Loader& loader);
std::unique_ptr<Layer> load_gated_delta(Loader& loader);
std::unique_ptr<Layer> load_mamba2(Loader& loader);
std::unique_ptr<Layer> load_mlp(Loader& loader);
std::unique_ptr<Layer> load_shared_expert(Loader& loader);
std::unique_ptr<Layer> load_experts(Loader& loader);

}  // namespace rushlight
