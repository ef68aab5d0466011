#pragma once

#include "models/family.h"

namespace rushlight {

// The checkpoint's settings, in config.json's terms, completed by the family.
Settings read_settings(const Checkpoint& checkpoint, const Family& family);

// The same as one layer sees them. A list with an entry for each layer becomes that layer's entry,
// and `layer_types` is always one of the three below.
Settings layer_settings(const Settings& model, const Family& family, int layer);

inline constexpr std::string_view kFullAttention = "full_attention";
inline constexpr std::string_view kSlidingAttention = "sliding_attention";
inline constexpr std::string_view kLinearAttention = "linear_attention";

// Copies each setting that config.json has under another word to the usual one.
void translate_synonyms(json::object& settings, const Family& family);
void check_layer_count(const Settings& settings);

}  // namespace rushlight
