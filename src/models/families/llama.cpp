#include "models/families/families.h"

namespace rushlight::families {

// The baseline: RMS norm before each branch, grouped heads, rope over the whole head, a SiLU-gated MLP.
// Biases, sinks and experts are used where a file has them.
Family llama() {
  return {
      .model_types = {"llama"},
      .architecture = "llama",
      .defaults = {{"hidden_act", "silu"},
                   {"rms_norm_eps", 1e-6},
                   {"rope_theta", 10000},
                   {"max_position_embeddings", 2048},
                   {"norm_topk_prob", true},
                   {"classifier_pooling", "last"}},
      .tensors = {{"token_embd", {"embed_tokens"}},
                  {"output_norm", {"norm"}},
                  {"output", {"/lm_head", "/language_model.lm_head"}},
                  {"cls.output", {"/score"}},
                  {"attn_norm", {"layers.#.input_layernorm"}},
                  {"attn_q", {"layers.#.self_attn.q_proj"}},
                  {"attn_k", {"layers.#.self_attn.k_proj"}},
                  {"attn_v", {"layers.#.self_attn.v_proj"}},
                  {"attn_q_norm", {"layers.#.self_attn.q_norm"}},
                  {"attn_k_norm", {"layers.#.self_attn.k_norm"}},
                  {"attn_output", {"layers.#.self_attn.o_proj"}},
                  {"ffn_norm", {"layers.#.post_attention_layernorm"}},
                  {"ffn_gate", {"layers.#.mlp.gate_proj"}},
                  {"ffn_up", {"layers.#.mlp.up_proj"}},
                  {"ffn_gate_up", {"layers.#.mlp.gate_up_proj"}},
                  {"ffn_down", {"layers.#.mlp.down_proj"}},
                  {"ffn_gate_inp", {"layers.#.mlp.gate"}},
                  {"exp_probs_b", {"layers.#.mlp.gate.e_score_correction"}},
                  {"ffn_gate_exps", {"layers.#.mlp.experts.*.gate_proj"}},
                  {"ffn_up_exps", {"layers.#.mlp.experts.*.up_proj"}},
                  {"ffn_gate_up_exps", {"layers.#.mlp.experts.gate_up_proj"}},
                  {"ffn_down_exps", {"layers.#.mlp.experts.*.down_proj", "layers.#.mlp.experts.down_proj"}},
                  {"ffn_gate_shexp",
                   {"layers.#.mlp.shared_expert.gate_proj", "layers.#.mlp.shared_experts.gate_proj"}},
                  {"ffn_up_shexp",
                   {"layers.#.mlp.shared_expert.up_proj", "layers.#.mlp.shared_experts.up_proj"}},
                  {"ffn_down_shexp",
                   {"layers.#.mlp.shared_expert.down_proj", "layers.#.mlp.shared_experts.down_proj"}},
                  {"ffn_gate_inp_shexp", {"layers.#.mlp.shared_expert_gate"}}},
      .gguf_pairing = Pairing::kAdjacent,
  };
}

Family derive(Family parent, std::vector<std::string> model_types, std::string architecture,
              const json::object& defaults) {
  parent.model_types = std::move(model_types);
  parent.architecture = std::move(architecture);
  for (const auto& [key, value] : defaults) parent.defaults[key] = value;
  return parent;
}

Family like_llama(std::vector<std::string> model_types, std::string architecture,
                  const json::object& defaults) {
  Family family = derive(llama(), std::move(model_types), std::move(architecture), defaults);
  family.gguf_pairing = Pairing::kHalves;
  return family;
}

// A pattern of 0 puts every layer behind the window, where there is one.
Family mistral() {
  return derive(llama(), {"mistral"}, "",
                {{"sliding_window", 4096},
                 {"sliding_window_pattern", 0},
                 {"max_position_embeddings", 131072},
                 {"num_key_value_heads", 8}});
}

// Mistral Small 3.1 and later, as GGUF names their text model.
Family mistral3() { return derive(llama(), {"mistral3"}, "mistral3"); }

Family mixtral() {
  Family family = derive(mistral(), {"mixtral"}, "",
                         {{"sliding_window", nullptr}, {"rope_theta", 1e6}, {"rms_norm_eps", 1e-5}});
  family.tensors["ffn_gate_inp"].emplace_back("layers.#.block_sparse_moe.gate");
  family.tensors["ffn_gate_exps"].emplace_back("layers.#.block_sparse_moe.experts.*.w1");
  family.tensors["ffn_down_exps"].emplace_back("layers.#.block_sparse_moe.experts.*.w2");
  family.tensors["ffn_up_exps"].emplace_back("layers.#.block_sparse_moe.experts.*.w3");
  return family;
}

Family smollm3() {
  Family family = derive(llama(), {"smollm3"}, "smollm3",
                         {{"no_rope_layer_interval", 4}, {"rope_theta", 2e6}, {"tie_word_embeddings", true}});
  // Despite its name, no_rope_layers marks the layers that do use rope.
  family.adjust_layer = [](json::object& settings, int layer) {
    const json::value* marked = find(settings, "no_rope_layers");
    const bool rotates = marked ? *marked == true || *marked == 1
                                : (layer + 1) % Settings(settings).size("no_rope_layer_interval") != 0;
    settings["use_rope"] = rotates;
  };
  return family;
}

}  // namespace rushlight::families
