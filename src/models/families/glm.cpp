#include "models/families/families.h"

namespace rushlight::families {

// The first GLM-4, which GGUF calls chatglm.
Family glm() {
  Family family =
      like_llama({"glm"}, "chatglm", {{"partial_rotary_factor", 0.5}, {"rms_norm_eps", 1.5625e-7}});
  family.gguf_roles["ffn_gate_up"] = "ffn_up";
  family.pairing = family.gguf_pairing = Pairing::kAdjacent;
  return family;
}

Family glm4() {
  Family family = derive(glm(), {"glm4"}, "glm4");
  family.norm_placement = NormPlacement::kBeforeAndAfter;
  family.tensors["post_attention_norm"] = {"layers.#.post_self_attn_layernorm"};
  family.tensors["post_ffw_norm"] = {"layers.#.post_mlp_layernorm"};
  return family;
}

Family glm4_moe() {
  Family family =
      like_llama({"glm4_moe"}, "glm4moe",
                 {{"partial_rotary_factor", 0.5}, {"rms_norm_eps", 1e-5}, {"scoring_func", "sigmoid"}});
  family.gguf_roles["ffn_norm"] = "post_attention_norm";
  return family;
}

}  // namespace rushlight::families
