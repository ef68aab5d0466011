#include "models/families/families.h"

namespace rushlight::families {

// The baseline: RMS norm before each branch, grouped heads, rope over the whole head, a SiLU-gated MLP.
Family llama() {
  return {
      .model_types = {"llama"},
      .architecture = "llama",
      .defaults = {{"hidden_act", "silu"},
                   {"rms_norm_eps", 1e-6},
                   {"rope_theta", 10000},
                   {"max_position_embeddings", 2048}},
      .tensors = {{"token_embd", "model.embed_tokens"},
                  {"output_norm", "model.norm"},
                  {"output", "lm_head"},
                  {"attn_norm", "model.layers.#.input_layernorm"},
                  {"attn_q", "model.layers.#.self_attn.q_proj"},
                  {"attn_k", "model.layers.#.self_attn.k_proj"},
                  {"attn_v", "model.layers.#.self_attn.v_proj"},
                  {"attn_q_norm", "model.layers.#.self_attn.q_norm"},
                  {"attn_k_norm", "model.layers.#.self_attn.k_norm"},
                  {"attn_output", "model.layers.#.self_attn.o_proj"},
                  {"ffn_norm", "model.layers.#.post_attention_layernorm"},
                  {"ffn_gate", "model.layers.#.mlp.gate_proj"},
                  {"ffn_up", "model.layers.#.mlp.up_proj"},
                  {"ffn_down", "model.layers.#.mlp.down_proj"}},
      .gguf_pairing = Pairing::kAdjacent,
  };
}

}  // namespace rushlight::families
