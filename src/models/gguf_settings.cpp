#include "models/gguf_settings.h"

#include <map>

#include "base/error.h"

namespace rushlight {
namespace {

// GGUF's keys, after the architecture's name, and config.json's.
const std::map<std::string_view, std::string_view> kKeys = {
    {"attention.head_count", "num_attention_heads"},
    {"attention.head_count_kv", "num_key_value_heads"},
    {"attention.key_length", "head_dim"},
    {"attention.layer_norm_rms_epsilon", "rms_norm_eps"},
    {"attention.sliding_window", "sliding_window"},
    {"attention.causal", "is_causal"},
    {"block_count", "num_hidden_layers"},
    {"context_length", "max_position_embeddings"},
    {"embedding_length", "hidden_size"},
    {"feed_forward_length", "intermediate_size"},
    {"rope.dimension_count", "rotary_dim"},
    {"rope.freq_base", "rope_theta"},
};

// The same, for the members of rope_scaling.
const std::map<std::string_view, std::string_view> kRopeKeys = {
    {"rope.scaling.type", "rope_type"},
    {"rope.scaling.factor", "factor"},
    {"rope.scale_linear", "factor"},
    {"rope.scaling.original_context_length", "original_max_position_embeddings"},
    {"rope.scaling.attn_factor", "attention_factor"},
    {"rope.scaling.yarn_attn_factor", "attention_factor"},
    {"rope.scaling.yarn_beta_fast", "beta_fast"},
    {"rope.scaling.yarn_beta_slow", "beta_slow"},
};

}  // namespace

json::object settings_from_gguf(const Checkpoint& checkpoint) {
  const std::string prefix = get<std::string>(checkpoint.settings, "general.architecture") + ".";
  json::object settings;
  json::object scaling;
  for (const auto& [full_key, value] : checkpoint.settings) {
    if (!full_key.starts_with(prefix)) continue;
    const std::string_view key = full_key.substr(prefix.size());
    if (const auto known = kKeys.find(key); known != kKeys.end()) settings[known->second] = value;
    if (const auto known = kRopeKeys.find(key); known != kRopeKeys.end()) scaling[known->second] = value;
  }
  if (get_or(scaling, "factor", 0.0) == 0) scaling.erase("factor");
  if (scaling.contains("factor")) scaling.emplace("rope_type", "linear");
  if (get_or<std::string>(scaling, "rope_type", "none") == "none") scaling["rope_type"] = "default";
  settings["rope_scaling"] = std::move(scaling);

  if (const auto table = checkpoint.tensors.find("token_embd.weight"); table != checkpoint.tensors.end()) {
    settings["vocab_size"] = table->second.rows();
  }
  settings["tie_word_embeddings"] = !checkpoint.tensors.contains("output.weight");
  return settings;
}

}  // namespace rushlight
