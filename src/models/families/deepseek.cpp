#include "models/families/families.h"

namespace rushlight::families {
namespace {

void adjust_deepseek(json::object& settings, Format format) {
  const Settings given(settings);
  if (get_or<std::string>(given.values(), "topk_method", "") == "greedy") settings.erase("n_group");
  if (format != Format::kGguf) return;
  // Files of V3 and R1 from before GGUF recorded expert groups.
  if (given.count("num_experts") == 256 && given.size("num_hidden_layers") == 61 && !given.has("n_group")) {
    settings["n_group"] = 8;
    settings["topk_group"] = 4;
  }
  // Newer files give the latent sizes as the key's and value's, and the heads' own sizes apart.
  const bool newer = given.has("attention.key_length_mla");
  settings["qk_rope_head_dim"] = given.size("rotary_dim");
  settings["qk_nope_head_dim"] =
      given.size(newer ? "attention.key_length_mla" : "head_dim") - given.size("rotary_dim");
  settings["v_head_dim"] = given.size(newer ? "attention.value_length_mla" : "attention.value_length");
}

}  // namespace

// GGUF stores V3 and R1 under this name too, with their settings.
Family deepseek_v2() {
  Family family = like_llama({"deepseek_v2"}, "deepseek2", {{"norm_topk_prob", false}});
  family.tensors.insert({{"attn_q_a", {"layers.#.self_attn.q_a_proj"}},
                         {"attn_q_a_norm", {"layers.#.self_attn.q_a_layernorm"}},
                         {"attn_q_b", {"layers.#.self_attn.q_b_proj"}},
                         {"attn_kv_a_mqa", {"layers.#.self_attn.kv_a_proj_with_mqa"}},
                         {"attn_kv_a_norm", {"layers.#.self_attn.kv_a_layernorm"}},
                         {"attn_kv_b", {"layers.#.self_attn.kv_b_proj"}}});
  family.latent_attention = true;
  family.adjust = adjust_deepseek;
  return family;
}

Family deepseek_v3() {
  return derive(deepseek_v2(), {"deepseek_v3"}, "", {{"scoring_func", "sigmoid"}, {"norm_topk_prob", true}});
}

}  // namespace rushlight::families
