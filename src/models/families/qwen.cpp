#include "models/families/families.h"
#include "models/read_settings.h"

namespace rushlight::families {
namespace {

// Qwen's files name a window whether or not they use one, and use it only in the later layers.
void place_windows(json::object& settings, Format) {
  const Settings given(settings);
  if (given.has("layer_types") || !given.flag("use_sliding_window")) return;
  json::array types;
  for (int layer = 0; layer < given.size("num_hidden_layers"); ++layer) {
    types.emplace_back(layer >= given.count("max_window_layers") ? kSlidingAttention : kFullAttention);
  }
  settings["layer_types"] = std::move(types);
}

void describe_delta_layers(json::object& settings, Format format) {
  if (format != Format::kGguf) return;
  const Settings given(settings);
  settings["linear_conv_kernel_dim"] = given.size("ssm.conv_kernel");
  settings["linear_key_head_dim"] = given.size("ssm.state_size");
  settings["linear_num_key_heads"] = given.size("ssm.group_count");
  settings["linear_num_value_heads"] = given.size("ssm.time_step_rank");
  settings["linear_value_head_dim"] = given.size("ssm.inner_size") / given.size("ssm.time_step_rank");
}

}  // namespace

Family qwen2() {
  Family family =
      like_llama({"qwen2"}, "qwen2", {{"max_position_embeddings", 32768}, {"max_window_layers", 28}});
  family.adjust = place_windows;
  return family;
}

Family qwen2_5_vl() {
  return derive(qwen2(), {"qwen2_5_vl_text", "qwen2_5_vl"}, "qwen2vl",
                {{"rope_theta", 1e6}, {"mrope_section", {16, 24, 24}}});
}

Family qwen2_moe() {
  return like_llama({"qwen2_moe"}, "qwen2moe",
                    {{"max_position_embeddings", 32768}, {"norm_topk_prob", false}});
}

Family qwen3() {
  Family family = derive(qwen2(), {"qwen3"}, "qwen3", {{"head_dim", 128}});
  family.head_norms = true;
  return family;
}

Family qwen3_vl() {
  return derive(qwen3(), {"qwen3_vl_text"}, "qwen3vl",
                {{"rope_theta", 5e5}, {"mrope_section", {24, 20, 20}}, {"mrope_interleaved", true}});
}

Family qwen3_moe() {
  Family family = derive(qwen2_moe(), {"qwen3_moe"}, "qwen3moe");
  family.head_norms = true;
  // GGUF does not record this; every published model has it.
  family.adjust = [](json::object& settings, Format format) {
    if (format == Format::kGguf) settings["norm_topk_prob"] = true;
  };
  return family;
}

// Three layers in four follow the gated delta rule.
Family qwen3_next() {
  Family family = like_llama({"qwen3_next"}, "qwen3next",
                             {{"head_dim", 256},
                              {"partial_rotary_factor", 0.25},
                              {"full_attention_interval", 4},
                              {"linear_conv_kernel_dim", 4}});
  family.tensors.insert({{"ssm_in", {"layers.#.linear_attn.in_proj_qkvz"}},
                         {"ssm_ba", {"layers.#.linear_attn.in_proj_ba"}},
                         {"attn_qkv", {"layers.#.linear_attn.in_proj_qkv"}},
                         {"attn_gate", {"layers.#.linear_attn.in_proj_z"}},
                         {"ssm_beta", {"layers.#.linear_attn.in_proj_b"}},
                         {"ssm_alpha", {"layers.#.linear_attn.in_proj_a"}},
                         {"ssm_conv1d", {"layers.#.linear_attn.conv1d"}},
                         {"ssm_a", {"layers.#.linear_attn.A_log"}},
                         {"ssm_dt", {"layers.#.linear_attn.dt"}},
                         {"ssm_norm", {"layers.#.linear_attn.norm"}},
                         {"ssm_out", {"layers.#.linear_attn.out_proj"}}});
  family.gguf_roles["ffn_norm"] = "post_attention_norm";
  family.norms_add_one = true;
  family.head_norms = true;
  family.attention_gate = true;
  family.recurrent = RecurrentKind::kGatedDelta;
  family.adjust = describe_delta_layers;
  return family;
}

// Its rope has three axes, which for text all hold the same position.
Family qwen3_5() {
  Family family = derive(qwen3_next(), {"qwen3_5_text", "qwen3_5"}, "qwen35",
                         {{"mrope_section", {11, 11, 10}}, {"mrope_interleaved", true}});
  family.gguf_tiles_heads = true;
  return family;
}

Family qwen3_5_moe() { return derive(qwen3_5(), {"qwen3_5_moe_text", "qwen3_5_moe"}, "qwen35moe"); }

}  // namespace rushlight::families
