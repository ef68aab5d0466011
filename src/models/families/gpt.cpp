#include "base/error.h"
#include "models/families/families.h"

namespace rushlight::families {

Family gpt2() {
  Family family = like_llama({"gpt2"}, "gpt2",
                             {{"hidden_act", "gelu_new"},
                              {"rms_norm_eps", 1e-5},
                              {"use_rope", false},
                              {"learned_positions", true},
                              {"max_position_embeddings", 1024},
                              {"tie_word_embeddings", true}});
  family.tensors = {{"token_embd", {"wte"}},
                    {"position_embd", {"wpe"}},
                    {"output_norm", {"ln_f"}},
                    {"output", {"/lm_head"}},
                    {"attn_norm", {"h.#.ln_1"}},
                    {"attn_qkv", {"h.#.attn.c_attn"}},
                    {"attn_output", {"h.#.attn.c_proj"}},
                    {"ffn_norm", {"h.#.ln_2"}},
                    {"ffn_up", {"h.#.mlp.c_fc"}},
                    {"ffn_down", {"h.#.mlp.c_proj"}}};
  family.centered_norms = true;
  family.transposed = true;
  family.gated_mlp = false;
  family.adjust = [](json::object& settings, Format) {
    const Settings given(settings);
    settings.emplace("intermediate_size", times(4, given.size("hidden_size")));
    if (!get_or(settings, "scale_attn_weights", true)) settings["attention_multiplier"] = 1;
    if (given.flag("scale_attn_by_inverse_layer_idx")) {
      fail("scale_attn_by_inverse_layer_idx is not supported");
    }
  };
  return family;
}

Family gpt_oss() {
  Family family = like_llama({"gpt_oss"}, "gpt-oss",
                             {{"head_dim", 64},
                              {"rms_norm_eps", 1e-5},
                              {"rope_theta", 150000},
                              {"sliding_window", 128},
                              {"sliding_window_pattern", 2}});
  family.tensors["attn_sinks"] = {"layers.#.self_attn.sinks"};
  family.tensors["ffn_gate_inp"] = {"layers.#.mlp.router"};
  family.gguf_roles["ffn_norm"] = "post_attention_norm";
  family.clamped_experts = true;
  family.adjust = [](json::object& settings, Format format) {
    const Settings given(settings);
    if (given.number("swiglu_limit", kClampLimit) != kClampLimit ||
        given.number("swiglu_alpha", kSwishSlope) != kSwishSlope) {
      fail("swiglu_limit must be {} and swiglu_alpha {}", kClampLimit, kSwishSlope);
    }
    // Older GGUF files do not record this.
    if (format == Format::kGguf) settings["rope_scaling"].as_object().emplace("truncate", false);
  };
  return family;
}

}  // namespace rushlight::families
