#include "models/families/families.h"

namespace rushlight::families {
namespace {

// Qwen's files name a window whether or not they use one, and use it only in the later layers.
void place_windows(json::object& settings, Format) {
  const Settings given(settings);
  if (given.has("layer_types")) return;
  const int first = given.flag("use_sliding_window") ? given.count("max_window_layers") : INT_MAX;
  json::array types;
  for (int layer = 0; layer < given.size("num_hidden_layers"); ++layer) {
    types.emplace_back(layer >= first ? "sliding_attention" : "full_attention");
  }
  settings["layer_types"] = std::move(types);
}

}  // namespace

Family qwen2() {
  Family family = llama();
  family.model_types = {"qwen2"};
  family.architecture = "qwen2";
  family.defaults["max_position_embeddings"] = 32768;
  family.defaults["max_window_layers"] = 28;
  family.gguf_pairing = Pairing::kHalves;
  family.adjust = place_windows;
  return family;
}

Family qwen3() {
  Family family = qwen2();
  family.model_types = {"qwen3"};
  family.architecture = "qwen3";
  family.defaults["head_dim"] = 128;
  family.head_norms = true;
  return family;
}

}  // namespace rushlight::families
