#include <cmath>

#include "models/families/families.h"
#include "models/read_settings.h"

namespace rushlight::families {
namespace {

bool slides(const json::object& settings) {
  return require(settings, "layer_types").as_string() == kSlidingAttention;
}

void adjust_gemma(json::object& settings, Format) {
  settings["embedding_multiplier"] = std::sqrt(Settings(settings).size("hidden_size"));
  if (settings["hidden_act"] == "gelu") {
    settings["hidden_act"] = "gelu_pytorch_tanh";  // What the first files meant by it.
  }
}

// GGUF does not record the query's scale. It is the head size, except in the 27B model, which has this many
// layers.
template <int LargestLayers>
void adjust_query_scale(json::object& settings, Format format) {
  adjust_gemma(settings, format);
  if (format != Format::kGguf) return;
  const Settings given(settings);
  settings["query_pre_attn_scalar"] = given.size("num_hidden_layers") == LargestLayers
                                          ? given.size("hidden_size") / given.size("num_attention_heads")
                                          : given.size("head_dim");
}

// Windowed layers have a base of their own, and no scaling.
void use_local_rope(json::object& settings, int) {
  if (!slides(settings)) return;
  settings["rope_theta"] = Settings(settings).number("rope_local_base_freq");
  settings.erase("rope_scaling");
  settings.erase("rope_parameters");
}

void adjust_gemma4(json::object& settings, Format format) {
  adjust_gemma(settings, format);
  if (format != Format::kGguf) return;
  const Settings given(settings);
  settings["global_head_dim"] = given.size("head_dim");
  settings["head_dim"] = given.size("attention.key_length_swa");
  settings["attention_k_eq_v"] = true;  // Wherever the file has no values.
  // GGUF does not record this. Every published model has it, save those with an input for each layer.
  if (given.count("hidden_size_per_layer_input") == 0) settings["use_bidirectional_attention"] = "vision";
  settings.erase("rotary_dim");
  settings.erase("rope_parameters");
}

void adjust_gemma4_layer(json::object& settings, int layer) {
  use_local_rope(settings, layer);
  const json::value* bidirectional = find(settings, "use_bidirectional_attention");
  const bool sees_ahead = slides(settings) && bidirectional && *bidirectional == "vision";
  settings["images_see_ahead"] = sees_ahead;
  const Settings given(settings);
  if (given.flag("use_double_wide_mlp") &&
      layer >= given.size("num_hidden_layers") - given.count("num_kv_shared_layers")) {
    settings["intermediate_size"] = times(2, given.size("intermediate_size"));
  }
  if (slides(settings) || given.has("per_layer_config")) return;
  settings["head_dim"] = given.size("global_head_dim");
  if (given.flag("attention_k_eq_v") && given.has("num_global_key_value_heads")) {
    settings["num_key_value_heads"] = given.size("num_global_key_value_heads");
  }
}

}  // namespace

Family gemma() {
  Family family = like_llama({"gemma"}, "gemma",
                             {{"hidden_act", "gelu_pytorch_tanh"},
                              {"head_dim", 256},
                              {"max_position_embeddings", 8192},
                              {"tie_word_embeddings", true}});
  family.norms_add_one = true;
  family.adjust = adjust_gemma;
  return family;
}

Family gemma2() {
  Family family = derive(gemma(), {"gemma2"}, "gemma2",
                         {{"sliding_window", 4096},
                          {"sliding_window_pattern", 2},
                          {"query_pre_attn_scalar", 256},
                          {"attn_logit_softcapping", 50},
                          {"final_logit_softcapping", 30},
                          {"num_attention_heads", 8},
                          {"num_key_value_heads", 4}});
  family.norm_placement = NormPlacement::kBeforeAndAfter;
  family.tensors["post_attention_norm"] = {"layers.#.post_attention_layernorm"};
  family.tensors["ffn_norm"] = {"layers.#.pre_feedforward_layernorm"};
  family.tensors["post_ffw_norm"] = {"layers.#.post_feedforward_layernorm"};
  family.adjust = adjust_query_scale<46>;
  return family;
}

Family gemma3() {
  Family family = derive(gemma2(), {"gemma3_text", "gemma3"}, "gemma3",
                         {{"sliding_window_pattern", 6},
                          {"rope_theta", 1e6},
                          {"rope_local_base_freq", 1e4},
                          {"attn_logit_softcapping", nullptr},
                          {"final_logit_softcapping", nullptr},
                          {"max_position_embeddings", 131072},
                          {"images_see_ahead", true},
                          {"vocab_size", 262208}});
  family.head_norms = true;
  family.adjust = adjust_query_scale<62>;
  family.adjust_layer = use_local_rope;
  return family;
}

Family embedding_gemma() {
  Family family = derive(gemma3(), {"gemma3_text"}, "gemma-embedding", {{"is_causal", false}});
  family.marks = {{"use_bidirectional_attention", true}};
  return family;
}

Family gemma4() {
  const json::object global_rope = {{"rope_type", "proportional"}, {"partial_rotary_factor", 0.25}};
  Family family = derive(gemma3(), {"gemma4_text", "gemma4"}, "gemma4",
                         {{"attention_multiplier", 1},
                          {"sliding_window", 512},
                          {"global_head_dim", 512},
                          {"hidden_size_per_layer_input", 256},
                          {"vocab_size", 262144},
                          {"rope_parameters", json::object{{kFullAttention, global_rope}}}});
  family.tensors.insert({{"per_layer_token_embd", {"embed_tokens_per_layer"}},
                         {"per_layer_model_proj", {"per_layer_model_projection"}},
                         {"per_layer_proj_norm", {"per_layer_projection_norm"}},
                         {"inp_gate", {"layers.#.per_layer_input_gate"}},
                         {"proj", {"layers.#.per_layer_projection"}},
                         {"post_norm", {"layers.#.post_per_layer_input_norm"}},
                         {"layer_output_scale", {"layers.#.layer_scalar"}},
                         {"post_ffw_norm_1", {"layers.#.post_feedforward_layernorm_1"}},
                         {"pre_ffw_norm_2", {"layers.#.pre_feedforward_layernorm_2"}},
                         {"post_ffw_norm_2", {"layers.#.post_feedforward_layernorm_2"}},
                         {"ffn_gate_inp.scale", {"layers.#.router.scale"}},
                         {"ffn_down_exps.scale", {"layers.#.router.per_expert_scale"}}});
  family.tensors["ffn_gate_inp"] = {"layers.#.router.proj"};
  family.tensors["ffn_gate_up_exps"] = {"layers.#.experts.gate_up_proj"};
  family.tensors["ffn_down_exps"] = {"layers.#.experts.down_proj"};
  family.norms_add_one = false;
  family.value_norm = true;
  family.adjust = adjust_gemma4;
  family.adjust_layer = adjust_gemma4_layer;
  return family;
}

Family gemma4_unified() {
  return derive(
      gemma4(), {"gemma4_unified_text", "gemma4_unified"}, "",
      {{"hidden_size_per_layer_input", 0}, {"sliding_window", 1024}, {"max_position_embeddings", 262144}});
}

}  // namespace rushlight::families
