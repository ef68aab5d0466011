#include "models/families/families.h"

namespace rushlight::families {

Family phi2() {
  Family family = like_llama(
      {"phi"}, "phi2", {{"hidden_act", "gelu_new"}, {"rms_norm_eps", 1e-5}, {"partial_rotary_factor", 0.5}});
  family.tensors["output_norm"] = {"final_layernorm"};
  family.tensors["attn_output"] = {"layers.#.self_attn.dense"};
  family.tensors["ffn_up"] = {"layers.#.mlp.fc1"};
  family.tensors["ffn_down"] = {"layers.#.mlp.fc2"};
  family.norm_placement = NormPlacement::kShared;
  family.centered_norms = true;
  family.gated_mlp = false;
  return family;
}

// Also Phi-3.5 and Phi-4.
Family phi3() {
  Family family =
      like_llama({"phi3"}, "phi3",
                 {{"rms_norm_eps", 1e-5}, {"sliding_window_pattern", 0}, {"max_position_embeddings", 4096}});
  family.tensors["attn_qkv"] = {"layers.#.self_attn.qkv_proj"};
  family.gguf_roles["ffn_gate_up"] = "ffn_up";
  return family;
}

}  // namespace rushlight::families
