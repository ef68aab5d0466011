#include "models/read_settings.h"

#include "base/error.h"
#include "models/gguf_settings.h"

namespace rushlight {
namespace {

constexpr int kMaxLayers = 1024;

// Other families' words for Llama's and Qwen's settings. Where a file has both, the first counts.
constexpr std::pair<const char*, const char*> kSynonyms[] = {
    {"_sliding_window_pattern", "sliding_window_pattern"},
    {"activation_function", "hidden_act"},
    {"hidden_activation", "hidden_act"},
    {"layer_norm_eps", "rms_norm_eps"},
    {"layer_norm_epsilon", "rms_norm_eps"},
    {"n_embd", "hidden_size"},
    {"n_head", "num_attention_heads"},
    {"n_inner", "intermediate_size"},
    {"n_layer", "num_hidden_layers"},
    {"n_positions", "max_position_embeddings"},
    {"n_routed_experts", "num_experts"},
    {"num_local_experts", "num_experts"},
    {"shared_intermediate_size", "shared_expert_intermediate_size"},
    {"top_k_experts", "num_experts_per_tok"},
};

constexpr std::pair<const char*, int> kLlamaSizes[] = {{"hidden_size", 4096},
                                                       {"intermediate_size", 11008},
                                                       {"num_hidden_layers", 32},
                                                       {"num_attention_heads", 32}};

void refuse_foreign_quantization(const json::object& config) {
  const json::value* given = find(config, "quantization_config");
  if (!given && !find(config, "quantization")) return;
  const json::object quantization = given ? as_object(*given, "quantization_config") : json::object();
  const auto method = get_or<std::string>(quantization, "quant_method",
                                          quantization.contains("load_in_4bit") ? "bitsandbytes" : "MLX");
  if (method == "fp8" || method == "fbgemm_fp8" || method == "mxfp4") return;
  if (method == "compressed-tensors" &&
      get_or<std::string>(quantization, "format", "") == "float-quantized") {
    return;
  }
  fail(
      "checkpoints quantized with {} are not supported; use a GGUF file, or the original model with the "
      "quantize option",
      method);
}

json::object settings_from_config(const json::object& config, const Family& family) {
  refuse_foreign_quantization(config);
  json::object settings = config;
  if (const json::value* text = find(config, "text_config")) {
    settings = as_object(*text, "text_config");
    if (const json::value* tied = find(config, "tie_word_embeddings")) {
      settings.emplace("tie_word_embeddings", *tied);
    }
  }
  // LLaVA's files leave out whatever is as in the first Llama.
  if (get_or<std::string>(config, "model_type", "").starts_with("llava")) {
    for (const auto& [key, size] : kLlamaSizes) settings.emplace(key, size);
  }
  translate_synonyms(settings, family);
  return settings;
}

// Whether the layer is not the last of its period. A list, already reduced to its entry, says so directly.
bool in_pattern(const Settings& settings, std::string_view key, int layer) {
  if (!settings.has(key)) return false;
  if (require(settings.values(), key).is_bool()) return settings.flag(key);
  return settings.count(key) == 0 || (layer + 1) % settings.size(key) != 0;
}

std::string_view type_of(const Settings& settings, int layer) {
  if (settings.has("layer_types")) {
    const auto type = get<std::string>(settings.values(), "layer_types");
    if (type == kFullAttention || type == "attention") return kFullAttention;
    if (type == kLinearAttention || type == "mamba") return kLinearAttention;
    if (type == kSlidingAttention) return kSlidingAttention;
    fail("the layer type \"{}\" is not supported", type);
  }
  if (settings.flag("use_sliding_window")) {
    fail("use_sliding_window is not supported in this family without layer_types");
  }
  const bool no_keys = settings.has("num_key_value_heads") && settings.count("num_key_value_heads") == 0;
  if (no_keys ||
      in_pattern(settings, settings.has("recurrent_layers") ? "recurrent_layers" : "full_attention_interval",
                 layer)) {
    return kLinearAttention;
  }
  return in_pattern(settings, "sliding_window_pattern", layer) ? kSlidingAttention : kFullAttention;
}

}  // namespace

void translate_synonyms(json::object& settings, const Family& family) {
  const auto translate = [&](const auto& synonyms) {
    for (const auto& [synonym, key] : synonyms) {
      if (const json::value* value = find(settings, synonym)) settings[key] = json::value(*value);
    }
  };
  translate(kSynonyms);
  translate(family.synonyms);
}

void check_layer_count(const Settings& settings) {
  if (const int layers = settings.size("num_hidden_layers"); layers > kMaxLayers) {
    fail("the model has {} layers, and the limit is {}", layers, kMaxLayers);
  }
}

Settings read_settings(const Checkpoint& checkpoint, const Family& family) {
  json::object settings = checkpoint.format == Format::kGguf
                              ? settings_from_gguf(checkpoint)
                              : settings_from_config(checkpoint.settings, family);
  for (const auto& [key, value] : family.defaults) settings.emplace(key, value);
  check_layer_count(Settings(settings));
  const json::value* bidirectional = find(settings, "use_bidirectional_attention");
  if (bidirectional && (*bidirectional == true || *bidirectional == "all")) settings["is_causal"] = false;
  settings.emplace("is_causal", true);
  for (const char* key : {"attention.temperature_scale", "attention.max_alibi_bias", "attention.clamp_kqv"}) {
    if (get_or(settings, key, 0.0) != 0) fail("the setting {} is not supported", key);
  }
  if (family.adjust) family.adjust(settings, checkpoint.format);
  return Settings(std::move(settings));
}

Settings layer_settings(const Settings& model, const Family& family, int layer) {
  json::object values = model.values();
  for (const char* key : {"layer_types", "sliding_window_pattern", "recurrent_layers", "no_rope_layers",
                          "intermediate_size", "num_attention_heads", "num_key_value_heads"}) {
    const json::value* list = find(model.values(), key);
    if (!list || !list->is_array()) continue;
    if (std::cmp_less_equal(list->get_array().size(), layer)) {
      fail("{} has no entry for layer {}", key, layer);
    }
    values[key] = list->get_array()[layer];
  }
  const std::string_view type = type_of(Settings(values), layer);
  values["layer_types"] = type;
  if (family.adjust_layer) family.adjust_layer(values, layer);

  if (const json::value* ropes = find(model.values(), "rope_parameters")) {
    if (const json::value* own = find(as_object(*ropes, "rope_parameters"), type)) {
      values["rope_parameters"] = *own;
    }
  }
  if (const json::value* overrides = find(model.values(), "per_layer_config")) {
    for (const auto& [index, own] : as_object(*overrides, "per_layer_config")) {
      if (std::strtol(index.data(), nullptr, 10) != layer) continue;
      for (const auto& [key, value] : as_object(own, "per_layer_config")) values[key] = value;
    }
  }
  return Settings(std::move(values));
}

}  // namespace rushlight
