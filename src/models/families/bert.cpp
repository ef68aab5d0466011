#include "base/error.h"
#include "models/families/families.h"
#include "models/read_settings.h"

namespace rushlight::families {
namespace {

// Refuses a variant that the family's layers do not describe.
void require_setting(const json::object& settings, std::string_view key, const json::value& wanted) {
  if (const json::value* given = find(settings, key); given && *given != wanted) {
    fail("{} must be {}, not {}", key, to_json_text(wanted), to_json_text(*given));
  }
}

void adjust_bert(json::object& settings, Format format) {
  require_setting(settings, "position_embedding_type", "absolute");
  require_setting(settings, "is_decoder", false);
  // GGUF stores DistilBERT as a BERT with no segments.
  if (format == Format::kGguf && Settings(settings).count("type_vocab_size") == 0) {
    settings["classifier_activation"] = "relu";
  }
}

// Positions are counted from just after the padding token's id.
void adjust_roberta(json::object& settings, Format format) {
  adjust_bert(settings, format);
  const Settings given(settings);
  const int offset = given.count("pad_token_id") + 1;
  settings["position_offset"] = offset;
  settings["max_position_embeddings"] = given.size("max_position_embeddings") - offset;
}

void adjust_nomic(json::object& settings, Format) {
  require_setting(settings, "causal", false);
  require_setting(settings, "prenorm", false);
  require_setting(settings, "rotary_emb_interleaved", false);
  require_setting(settings, "moe_every_n_layers", 0);
  if (settings["hidden_act"] == "swiglu") settings["hidden_act"] = "silu";
  // Such a model stretches its rope for each longer text. We stop at the length that it was trained for.
  if (const Settings given(settings); given.has("rotary_scaling_factor")) {
    settings["max_position_embeddings"] = given.size("max_trained_positions", 2048);
  }
}

// The first layer of each period sees the whole text.
void adjust_modern_bert(json::object& settings, Format) {
  const Settings given(settings);
  if (given.has("layer_types")) return;
  json::array types;
  for (int layer = 0; layer < given.size("num_hidden_layers"); ++layer) {
    types.emplace_back(layer % given.size("sliding_window_pattern") == 0 ? kFullAttention
                                                                         : kSlidingAttention);
  }
  settings["layer_types"] = std::move(types);
}

void adjust_deberta(json::object& settings, Format) {
  require_setting(settings, "relative_attention", true);
  require_setting(settings, "share_att_key", true);
  require_setting(settings, "conv_groups", 1);
  const std::string terms = to_json_text(settings["pos_att_type"]);
  if (terms.find("c2p") == std::string::npos || terms.find("p2c") == std::string::npos) {
    fail("pos_att_type must have both c2p and p2c, not {}", terms);
  }
  // A score has three terms.
  const Settings given(settings);
  settings["query_pre_attn_scalar"] =
      3 * given.size("head_dim", given.size("hidden_size") / given.size("num_attention_heads"));
}

}  // namespace

// The baseline of encoders: learned positions and segments, and a layer norm after each sum. In a
// classifier, "cls" is a dense layer before the last one.
Family bert() {
  return {.model_types = {"bert"},
          .architecture = "bert",
          .defaults = {{"is_causal", false},
                       {"hidden_act", "gelu"},
                       {"rms_norm_eps", 1e-12},
                       {"use_rope", false},
                       {"learned_positions", true},
                       {"max_position_embeddings", 512},
                       {"type_vocab_size", 2},
                       {"classifier_pooling", "cls"},
                       {"classifier_activation", "tanh"}},
          .tensors = {{"token_embd", {"embeddings.word_embeddings"}},
                      {"position_embd", {"embeddings.position_embeddings"}},
                      {"token_types", {"embeddings.token_type_embeddings"}},
                      {"token_embd_norm", {"embeddings.LayerNorm"}},
                      {"attn_q", {"encoder.layer.#.attention.self.query"}},
                      {"attn_k", {"encoder.layer.#.attention.self.key"}},
                      {"attn_v", {"encoder.layer.#.attention.self.value"}},
                      {"attn_output", {"encoder.layer.#.attention.output.dense"}},
                      {"attn_output_norm", {"encoder.layer.#.attention.output.LayerNorm"}},
                      {"ffn_up", {"encoder.layer.#.intermediate.dense"}},
                      {"ffn_down", {"encoder.layer.#.output.dense"}},
                      {"layer_output_norm", {"encoder.layer.#.output.LayerNorm"}},
                      {"cls", {"pooler.dense"}},
                      {"cls.output", {"/classifier"}}},
          .root = "bert.",
          .norm_placement = NormPlacement::kAfterSum,
          .centered_norms = true,
          .normalizes_embeddings = true,
          .gated_mlp = false,
          .adjust = adjust_bert};
}

Family distilbert() {
  Family family =
      derive(bert(), {"distilbert"}, "", {{"type_vocab_size", 0}, {"classifier_activation", "relu"}});
  family.synonyms = {{"activation", "hidden_act"},
                     {"dim", "hidden_size"},
                     {"hidden_dim", "intermediate_size"},
                     {"n_heads", "num_attention_heads"},
                     {"n_layers", "num_hidden_layers"}};
  family.tensors["attn_q"] = {"transformer.layer.#.attention.q_lin"};
  family.tensors["attn_k"] = {"transformer.layer.#.attention.k_lin"};
  family.tensors["attn_v"] = {"transformer.layer.#.attention.v_lin"};
  family.tensors["attn_output"] = {"transformer.layer.#.attention.out_lin"};
  family.tensors["attn_output_norm"] = {"transformer.layer.#.sa_layer_norm"};
  family.tensors["ffn_up"] = {"transformer.layer.#.ffn.lin1"};
  family.tensors["ffn_down"] = {"transformer.layer.#.ffn.lin2"};
  family.tensors["layer_output_norm"] = {"transformer.layer.#.output_layer_norm"};
  family.tensors["cls"] = {"/pre_classifier"};
  family.root = "distilbert.";
  return family;
}

Family roberta() {
  Family family = derive(bert(), {"roberta", "xlm-roberta", "camembert"}, "", {{"pad_token_id", 1}});
  family.tensors["cls"] = {"/classifier.dense"};
  family.tensors["cls.output"] = {"/classifier.out_proj", "/classifier"};
  family.root = "roberta.";
  family.adjust = adjust_roberta;
  return family;
}

Family mpnet() {
  Family family = derive(roberta(), {"mpnet"}, "");
  family.tensors["attn_q"] = {"encoder.layer.#.attention.attn.q"};
  family.tensors["attn_k"] = {"encoder.layer.#.attention.attn.k"};
  family.tensors["attn_v"] = {"encoder.layer.#.attention.attn.v"};
  family.tensors["attn_output"] = {"encoder.layer.#.attention.attn.o"};
  family.tensors["attn_output_norm"] = {"encoder.layer.#.attention.LayerNorm"};
  family.tensors["attn_rel_b"] = {"encoder.relative_attention_bias"};
  family.root = "mpnet.";
  family.distances = Distances::kLearned;
  family.adjust = [](json::object& settings, Format format) {
    settings["pad_token_id"] = 1;  // Whatever the file says, like the next.
    settings["type_vocab_size"] = 0;
    adjust_roberta(settings, format);
  };
  return family;
}

Family jina_bert() {
  Family family = derive(bert(), {"bert"}, "jina-bert-v2", {{"learned_positions", false}});
  family.marks = {{"position_embedding_type", "alibi"}};
  family.tensors["ffn_gate_up"] = {"encoder.layer.#.mlp.gated_layers"};
  family.tensors["ffn_down"] = {"encoder.layer.#.mlp.wo"};
  family.tensors["layer_output_norm"] = {"encoder.layer.#.mlp.layernorm"};
  family.gguf_roles["ffn_gate_up"] = "ffn_up";
  family.distances = Distances::kAlibi;
  family.gated_mlp = true;
  family.adjust = [](json::object& settings, Format) {
    require_setting(settings, "feed_forward_type", "geglu");
    settings["hidden_act"] = "gelu";
  };
  return family;
}

Family nomic_bert() {
  Family family = derive(bert(), {"nomic_bert"}, "nomic-bert",
                         {{"hidden_act", "silu"},
                          {"learned_positions", false},
                          {"use_rope", true},
                          {"rope_theta", 1000},
                          {"max_position_embeddings", 2048}});
  family.synonyms = {{"rotary_emb_base", "rope_theta"}, {"rotary_emb_fraction", "partial_rotary_factor"}};
  family.tensors["token_embd_norm"] = {"emb_ln"};
  family.tensors["attn_qkv"] = {"encoder.layers.#.attn.Wqkv"};
  family.tensors["attn_output"] = {"encoder.layers.#.attn.out_proj"};
  family.tensors["attn_output_norm"] = {"encoder.layers.#.norm1"};
  family.tensors["ffn_up"] = {"encoder.layers.#.mlp.fc11"};
  family.tensors["ffn_gate"] = {"encoder.layers.#.mlp.fc12"};
  family.tensors["ffn_down"] = {"encoder.layers.#.mlp.fc2"};
  family.tensors["layer_output_norm"] = {"encoder.layers.#.norm2"};
  family.root = "nomic_bert.";
  family.gated_mlp = true;
  family.adjust = adjust_nomic;
  return family;
}

Family modern_bert() {
  Family family = derive(bert(), {"modernbert"}, "modern-bert",
                         {{"rms_norm_eps", 1e-5},
                          {"type_vocab_size", 0},
                          {"norm_bias", false},
                          {"learned_positions", false},
                          {"use_rope", true},
                          {"rope_theta", 160000},
                          {"rope_local_base_freq", 10000},
                          {"sliding_window", 128},
                          {"sliding_window_pattern", 3},
                          {"max_position_embeddings", 8192},
                          {"classifier_activation", "gelu"}});
  family.synonyms = {{"global_attn_every_n_layers", "sliding_window_pattern"},
                     {"global_rope_theta", "rope_theta"},
                     {"local_attention", "sliding_window"},
                     {"local_rope_theta", "rope_local_base_freq"},
                     {"norm_eps", "rms_norm_eps"}};
  family.tensors = {{"token_embd", {"embeddings.tok_embeddings"}},
                    {"token_embd_norm", {"embeddings.norm"}},
                    {"attn_norm", {"layers.#.attn_norm"}},
                    {"attn_qkv", {"layers.#.attn.Wqkv"}},
                    {"attn_output", {"layers.#.attn.Wo"}},
                    {"ffn_norm", {"layers.#.mlp_norm"}},
                    {"ffn_gate_up", {"layers.#.mlp.Wi"}},
                    {"ffn_down", {"layers.#.mlp.Wo"}},
                    {"output_norm", {"final_norm"}},
                    {"cls", {"/head.dense"}},
                    {"cls.norm", {"/head.norm"}},
                    {"cls.output", {"/classifier"}}};
  family.gguf_roles["ffn_gate_up"] = "ffn_up";
  family.root = "model.";
  family.norm_placement = NormPlacement::kBefore;
  family.gated_mlp = true;
  family.adjust = adjust_modern_bert;
  family.adjust_layer = [](json::object& settings, int layer) {
    const Settings given(settings);
    settings["input_is_normalized"] = layer == 0;
    if (settings["layer_types"].as_string() == kSlidingAttention) {
      settings["rope_theta"] = given.number("rope_local_base_freq");
    }
  };
  return family;
}

// Versions 2 and 3.
Family deberta() {
  Family family = derive(bert(), {"deberta-v2"}, "",
                         {{"rms_norm_eps", 1e-7},
                          {"type_vocab_size", 0},
                          {"relative_attention", false},
                          {"share_att_key", false},
                          {"conv_act", "tanh"},
                          {"classifier_activation", "gelu"}});
  family.synonyms = {{"attention_head_size", "head_dim"},
                     {"pooler_hidden_act", "classifier_activation"},
                     {"position_biased_input", "learned_positions"}};
  family.tensors["attn_q"] = {"encoder.layer.#.attention.self.query_proj"};
  family.tensors["attn_k"] = {"encoder.layer.#.attention.self.key_proj"};
  family.tensors["attn_v"] = {"encoder.layer.#.attention.self.value_proj"};
  family.tensors["distance_embd"] = {"encoder.rel_embeddings"};
  family.tensors["distance_embd_norm"] = {"encoder.LayerNorm"};
  family.tensors["conv"] = {"encoder.conv.conv"};
  family.tensors["conv_norm"] = {"encoder.conv.LayerNorm"};
  family.tensors["cls"] = {"/pooler.dense"};
  family.root = "deberta.";
  family.distances = Distances::kDisentangled;
  family.adjust = adjust_deberta;
  return family;
}

}  // namespace rushlight::families
