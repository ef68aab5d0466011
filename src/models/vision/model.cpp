#include "models/vision/model.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "models/read_settings.h"

namespace rushlight {
namespace {

bool take_start(std::string& name, std::string_view start) {
  if (!name.starts_with(start)) return false;
  name.erase(0, start.size());
  return true;
}

// A tensor's name without the roots that versions of transformers put before it, if it is for images.
std::optional<std::string> short_name(std::string name, Format format) {
  if (format == Format::kGguf) {
    const bool wanted = take_start(name, "v.") || (name.starts_with("mm.") && !name.starts_with("mm.a."));
    return wanted ? std::optional(name) : std::nullopt;
  }
  take_start(name, "model.");
  bool wanted = false;
  for (const char* root : {"vision_tower.", "vision_model.", "visual."}) wanted |= take_start(name, root);
  for (const char* start : {"multi_modal_projector.", "connector.", "embed_vision.", "image_newline"}) {
    wanted |= name.starts_with(start);
  }
  constexpr std::string_view kWrapped = ".linear.weight";
  if (name.ends_with(kWrapped)) name.replace(name.size() - kWrapped.size(), kWrapped.size(), ".weight");
  return wanted ? std::optional(name) : std::nullopt;
}

// For a while, llama.cpp's converter gave the MLP's two matrices each other's names.
void mend_swapped_mlps(std::map<std::string, Tensor>& tensors) {
  const auto first = tensors.find("blk.0.ffn_up.weight");
  if (first == tensors.end() || first->second.rows() >= first->second.columns()) return;
  for (auto& [name, tensor] : tensors) {
    const size_t at = name.find("ffn_up");
    if (at == std::string::npos) continue;
    const auto other = tensors.find(std::string(name).replace(at, 6, "ffn_down"));
    if (other != tensors.end()) std::swap(tensor, other->second);
  }
}

Checkpoint vision_part(const Checkpoint& whole) {
  Checkpoint part{.path = whole.path, .format = whole.format};
  const auto copy = [&](const auto& from, auto& to) {
    for (const auto& [name, value] : from) {
      if (const auto own = short_name(name, whole.format)) to.emplace(*own, value);
    }
  };
  copy(whole.tensors, part.tensors);
  copy(whole.unreadable, part.unreadable);
  mend_swapped_mlps(part.tensors);
  return part;
}

json::object settings_from_projector(const json::object& metadata) {
  static const std::map<std::string, std::string> kKeys = {{"attention.head_count", "num_attention_heads"},
                                                           {"attention.head_count_kv", "num_key_value_heads"},
                                                           {"attention.head_dim", "head_dim"},
                                                           {"attention.layer_norm_epsilon", "rms_norm_eps"},
                                                           {"block_count", "num_hidden_layers"},
                                                           {"embedding_length", "hidden_size"},
                                                           {"projector.scale_factor", "merge_size"}};
  json::object settings;
  for (const auto& [full_key, value] : metadata) {
    std::string key = full_key;
    if (take_start(key, "clip.vision.")) settings[kKeys.contains(key) ? kKeys.at(key) : key] = value;
  }
  return settings;
}

json::object read_tower_settings(VisionFamily& family, const Checkpoint& whole) {
  json::object settings = whole.format == Format::kGguf
                              ? settings_from_projector(whole.settings)
                              : as_object(require(whole.settings, "vision_config"), "vision_config");
  translate_synonyms(settings, family.tower);
  for (const auto& [key, value] : family.tower.defaults) settings.emplace(key, value);
  for (const char* key : {"image_size", "patch_size"}) {
    const json::value* sides = find(settings, key);
    if (sides && sides->is_array() && sides->get_array().size() == 2 && sides->at(0) == sides->at(1)) {
      settings[key] = json::value(sides->at(0));
    }
  }
  check_layer_count(Settings(settings));
  if (family.adjust) family.adjust(family, settings, whole);

  json::object rope;
  if (const json::value* given = find(settings, "rope_parameters"))
    rope = as_object(*given, "rope_parameters");
  rope["rope_type"] = "axial";
  settings["rope_parameters"] = std::move(rope);
  settings["layer_types"] = kFullAttention;
  settings["is_causal"] = false;
  settings["max_position_embeddings"] = 1;  // No layer has a window that this would widen.
  return settings;
}

json::object read_processor(const VisionFamily& family, const Settings& tower, const Checkpoint& whole) {
  json::object given;
  if (whole.format == Format::kGguf) {
    for (const auto& [key, own] : {std::pair("image_mean", "image_mean"),
                                   {"image_std", "image_std"},
                                   {"image_min_pixels", "min_pixels"},
                                   {"image_max_pixels", "max_pixels"}}) {
      if (tower.has(key)) given[own] = require(tower.values(), key);
    }
  } else {
    const std::filesystem::path newer = whole.path / "processor_config.json";
    const json::object both = exists(newer) ? read_json_object(newer) : json::object();
    const json::value* nested = find(both, "image_processor");
    given = nested ? as_object(*nested, "image_processor")
                   : read_json_object(whole.path / "preprocessor_config.json");
  }
  json::object settings = family.processor;
  for (const auto& [key, value] : given) {
    if (!value.is_null()) settings[key] = value;
  }
  if (!get_or(settings, "do_resize", true) || !get_or(settings, "do_rescale", true) ||
      std::abs(get_or(settings, "rescale_factor", 1 / 255.0) * 255 - 1) > 1e-4) {
    fail("a processor must resize images, and rescale their values by 1/255");
  }
  return settings;
}

Filter read_filter(const Settings& processor) {
  const int number = processor.count("resample");
  if (number < 1 || number > 3)
    fail("resample must be 1 (Lanczos), 2 (bilinear) or 3 (bicubic), not {}", number);
  return static_cast<Filter>(number);
}

}  // namespace

VisionModel::VisionModel(const Checkpoint& whole)
    : family_(vision_family_of(whole)),
      checkpoint_(vision_part(whole)),
      settings_(read_tower_settings(family_, whole)),
      processor_(read_processor(family_, settings_, whole)),
      filter_(read_filter(processor_)) {
  read_colors();
}

void VisionModel::read_colors() {
  if (get_or(processor_.values(), "do_normalize", true)) {
    for (const auto& [key, values] : {std::pair("image_mean", &means_), {"image_std", &deviations_}}) {
      const auto given = get<std::vector<float>>(processor_.values(), key);
      if (given.size() != kChannels) fail("{} must be three numbers", key);
      std::ranges::copy(given, values->begin());
    }
  }
  if (!(std::ranges::min(deviations_) > 0)) fail("image_std must be above 0");
  // Such a model goes on to take 0 to -1, and 1 to 1.
  for (int channel = 0; settings_.flag("signed_pixels") && channel < kChannels; ++channel) {
    means_[channel] += deviations_[channel] /= 2;
  }
}

ImageLayout VisionModel::layout(Extent image) const {
  ImageLayout layout = family_.layout(*this, image);
  const int side = token_side();
  for (const ImageLayout::View& view : layout.views) {
    for (const Extent size : view.sizes) grid_of(size, {});
    const auto tiles = static_cast<int>(grid_of(view.canvas, view.tile).area());
    layout.rows += times(tiles, times(view.tile.width / side, view.tile.height / side));
  }
  if (!layout.order.empty()) layout.rows = static_cast<int>(layout.order.size());
  if (layout.rows == 0) fail("the model's tiles are smaller than its patches");
  return layout;
}

std::vector<Bitmap> VisionModel::tiles(const Bitmap& image, int threads) const {
  return cut_tiles(image, layout(image.extent), filter_, threads);
}

}  // namespace rushlight
