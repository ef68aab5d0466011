#include "models/gguf_settings.h"

#include <map>

#include "base/error.h"
#include "models/settings.h"

namespace rushlight {
namespace {

// GGUF's keys, after the architecture's name, and config.json's. Those not listed keep their own names.
const std::map<std::string_view, std::string_view> kKeys = {
    {"attention.causal", "is_causal"},
    {"attention.head_count", "num_attention_heads"},
    {"attention.head_count_kv", "num_key_value_heads"},
    {"attention.key_length", "head_dim"},
    {"attention.kv_lora_rank", "kv_lora_rank"},
    {"attention.layer_norm_epsilon", "rms_norm_eps"},
    {"attention.layer_norm_rms_epsilon", "rms_norm_eps"},
    {"attention.q_lora_rank", "q_lora_rank"},
    {"attention.recurrent_layers", "recurrent_layers"},
    {"attention.rope_pattern", "no_rope_layers"},
    {"attention.scale", "attention_multiplier"},
    {"attention.shared_kv_layers", "num_kv_shared_layers"},
    {"attention.sliding_window", "sliding_window"},
    {"attention.sliding_window_pattern", "sliding_window_pattern"},
    {"block_count", "num_hidden_layers"},
    {"classifier.activation", "classifier_activation"},
    {"context_length", "max_position_embeddings"},
    {"embedding_length", "hidden_size"},
    {"embedding_length_per_layer_input", "hidden_size_per_layer_input"},
    {"embedding_scale", "embedding_multiplier"},
    {"expert_count", "num_experts"},
    {"expert_feed_forward_length", "moe_intermediate_size"},
    {"expert_group_count", "n_group"},
    {"expert_group_used_count", "topk_group"},
    {"expert_shared_count", "n_shared_experts"},
    {"expert_shared_feed_forward_length", "shared_expert_intermediate_size"},
    {"expert_used_count", "num_experts_per_tok"},
    {"expert_weights_norm", "norm_topk_prob"},
    {"expert_weights_scale", "routed_scaling_factor"},
    {"feed_forward_length", "intermediate_size"},
    {"hidden_activation", "hidden_act"},
    {"logit_scale", "logits_scaling"},
    {"nextn_predict_layers", "num_nextn_predict_layers"},
    {"residual_scale", "residual_multiplier"},
    {"rope.dimension_count", "rotary_dim"},
    {"rope.dimension_sections", "mrope_section"},
    {"rope.freq_base", "rope_theta"},
    {"rope.freq_base_swa", "rope_local_base_freq"},
};

// The same, for the members of rope_scaling.
const std::map<std::string_view, std::string_view> kRopeKeys = {
    {"rope.scale_linear", "factor"},
    {"rope.scaling.attn_factor", "attention_factor"},
    {"rope.scaling.factor", "factor"},
    {"rope.scaling.original_context_length", "original_max_position_embeddings"},
    {"rope.scaling.type", "rope_type"},
    {"rope.scaling.yarn_attn_factor", "attention_factor"},
    {"rope.scaling.yarn_beta_fast", "beta_fast"},
    {"rope.scaling.yarn_beta_slow", "beta_slow"},
    {"rope.scaling.yarn_truncate", "truncate"},
};

// GGUF keeps lists of rope factors as tensors.
constexpr std::pair<const char*, const char*> kRopeTensors[] = {{"rope_freqs.weight", "divisors"},
                                                                {"rope_factors_short.weight", "short_factor"},
                                                                {"rope_factors_long.weight", "long_factor"}};

void complete_scaling(json::object& scaling, const json::object& settings, const Checkpoint& checkpoint) {
  for (const auto& [name, key] : kRopeTensors) {
    const auto tensor = checkpoint.tensors.find(name);
    if (tensor == checkpoint.tensors.end()) continue;
    if (checked_size(tensor->second.shape) > 4096) {
      fail("tensor {} is too large to be a rope's factors", name);
    }
    const std::vector<float> factors = tensor->second.to_floats();
    scaling[key] = json::array(factors.begin(), factors.end());
  }
  if (const auto tenth = get_optional<double>(settings, "rope.scaling.yarn_log_multiplier")) {
    scaling["mscale"] = 10 * *tenth;
    scaling["mscale_all_dim"] = 10 * *tenth;
  }
  if (get_or(scaling, "factor", 0.0) == 0) scaling.erase("factor");
  if (scaling.contains("long_factor")) scaling["rope_type"] = "longrope";
  if (scaling.contains("factor")) scaling.emplace("rope_type", "linear");
  if (get_or<std::string>(scaling, "rope_type", "none") == "none") scaling["rope_type"] = "default";
}

}  // namespace

json::object settings_from_gguf(const Checkpoint& checkpoint) {
  const std::string prefix = get<std::string>(checkpoint.settings, "general.architecture") + ".";
  json::object settings;
  json::object scaling;
  for (const auto& [full_key, value] : checkpoint.settings) {
    if (!full_key.starts_with(prefix)) continue;
    const std::string_view key = full_key.substr(prefix.size());
    settings[kKeys.contains(key) ? kKeys.at(key) : key] = value;
    if (kRopeKeys.contains(key)) scaling[kRopeKeys.at(key)] = value;
  }
  complete_scaling(scaling, settings, checkpoint);
  settings["rope_scaling"] = std::move(scaling);

  const Settings given(settings);
  settings["num_hidden_layers"] = given.size("num_hidden_layers") - given.count("num_nextn_predict_layers");
  settings.emplace("num_key_value_heads", require(given.values(), "num_attention_heads"));
  if (const int scoring = given.count("expert_gating_func"); scoring > 0) {
    if (scoring > 3) fail("expert gating function {} is not supported", scoring);
    settings["scoring_func"] = scoring == 2 ? "sigmoid" : "softmax";
  }
  if (const auto table = checkpoint.tensors.find("token_embd.weight"); table != checkpoint.tensors.end()) {
    settings["vocab_size"] = table->second.rows();
  }
  const auto segments = checkpoint.tensors.find("token_types.weight");
  settings["type_vocab_size"] = segments == checkpoint.tensors.end() ? 0 : segments->second.rows();
  if (given.has("classifier.pooling_type")) {
    settings["classifier_pooling"] = given.count("classifier.pooling_type") == 1 ? "mean" : "cls";
  }
  settings["tie_word_embeddings"] = !checkpoint.tensors.contains("output.weight");
  return settings;
}

}  // namespace rushlight
