#include "models/vision/family.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"

namespace rushlight {
namespace {

using Names = std::vector<std::pair<std::string, std::string>>;

// Roles, and their names in safetensors after `start`.
void name(VisionFamily& family, const std::string& start, const Names& names) {
  for (const auto& [role, name] : names) family.tower.tensors[role] = {start + name};
}

void set(json::object& settings, const json::object& values) {
  for (const auto& [key, value] : values) settings[key] = value;
}

json::array thrice(double value) { return {value, value, value}; }

json::object clip_colors() {
  return {{"image_mean", {0.48145466, 0.4578275, 0.40821073}},
          {"image_std", {0.26862954, 0.26130258, 0.27577711}}};
}

// The baseline: layer norm before each branch, learned positions, an MLP with no gate.
VisionFamily siglip(std::vector<std::string> model_types, std::string projector_type) {
  VisionFamily family{
      .tower = {.model_types = std::move(model_types),
                .architecture = std::move(projector_type),
                .defaults = {{"hidden_act", "gelu_pytorch_tanh"},
                             {"hidden_size", 768},
                             {"num_hidden_layers", 12},
                             {"num_attention_heads", 12},
                             {"rms_norm_eps", 1e-6},
                             {"use_rope", false},
                             {"merge_size", 1},
                             {"projector_hidden_act", "gelu"}},
                .gguf_roles = {{"token_embd", "patch_embd"},
                               {"attn_norm", "ln1"},
                               {"attn_output", "attn_out"},
                               {"ffn_norm", "ln2"}},
                .centered_norms = true,
                .gated_mlp = false},
      .processor = {{"image_mean", thrice(0.5)}, {"image_std", thrice(0.5)}, {"resample", 3}}};
  name(family, "",
       {{"token_embd", "embeddings.patch_embedding"},
        {"position_embd", "embeddings.position_embedding"},
        {"post_ln", "post_layernorm"}});
  name(family, "encoder.layers.#.",
       {{"attn_norm", "layer_norm1"},
        {"attn_q", "self_attn.q_proj"},
        {"attn_k", "self_attn.k_proj"},
        {"attn_v", "self_attn.v_proj"},
        {"attn_output", "self_attn.out_proj"},
        {"ffn_norm", "layer_norm2"},
        {"ffn_up", "mlp.fc1"},
        {"ffn_down", "mlp.fc2"}});
  return family;
}

VisionFamily idefics3() {
  VisionFamily family = siglip({"idefics3", "smolvlm"}, "idefics3");
  family.text_architectures = {"llama"};
  set(family.tower.defaults, {{"hidden_size", 1152}, {"num_attention_heads", 16}, {"merge_size", 2}});
  set(family.processor, {{"resample", 1}, {"do_image_splitting", true}});
  name(family, "connector.", {{"mm.down", "modality_projection.proj"}});
  family.tower.gguf_roles["mm.down"] = "mm.model.fc";
  family.layout = layouts::idefics3;
  family.placeholder = family.written = "<image>";
  family.row_markers = {"<image>"};
  family.adjust = [](VisionFamily& own, json::object& settings, const Checkpoint& whole) {
    if (const json::value* factor = find(whole.settings, "scale_factor")) settings["merge_size"] = *factor;
    const int tile = Settings(settings).size("image_size");
    own.processor["size"] = json::object{{"longest_edge", get_or(settings, "preproc_image_size", 4 * tile)}};
  };
  return family;
}

// The tokens come from a layer before CLIP's last, and its class token is left out.
void adjust_llava(VisionFamily&, json::object& settings, const Checkpoint& whole) {
  if (const auto tower = get_or<std::string>(settings, "model_type", "clip_vision_model");
      tower != "clip_vision_model") {
    fail("LLaVA with a {} tower is not supported, only with CLIP's", tower);
  }
  if (get_or<std::string>(whole.settings, "vision_feature_select_strategy", "default") != "default") {
    fail("only the default vision_feature_select_strategy is supported");
  }
  const int layers = Settings(settings).size("num_hidden_layers");
  const int last = get_or(whole.settings, "vision_feature_layer", -2);
  settings["used_layers"] = last < 0 ? layers + 1 + last : last;
  settings["projector_hidden_act"] = get_or<std::string>(whole.settings, "projector_hidden_act", "gelu");
}

VisionFamily llava() {
  VisionFamily family = siglip({"llava"}, "");
  set(family.tower.defaults, {{"hidden_act", "quick_gelu"}, {"rms_norm_eps", 1e-5}});
  set(family.processor, clip_colors());
  family.tower.tensors.erase("post_ln");
  name(family, "",
       {{"class_embd", "embeddings.class_embedding"},
        {"pre_ln", "pre_layrnorm"},
        {"mm.up", "multi_modal_projector.linear_1"},
        {"mm.down", "multi_modal_projector.linear_2"}});
  family.layout = layouts::llava;
  family.placeholder = "<image>";
  family.written = "<image>\n";
  family.row_markers = {"<image>"};
  family.adjust = adjust_llava;
  return family;
}

VisionFamily llava_next() {
  VisionFamily family = llava();
  family.tower.model_types = {"llava_next"};
  name(family, "", {{"image_newline", "image_newline"}});
  family.layout = layouts::llava_next;
  return family;
}

VisionFamily gemma3() {
  VisionFamily family = siglip({"gemma3"}, "gemma3");
  family.text_architectures = {"gemma3"};
  set(family.tower.defaults, {{"merge_size", 4}, {"projector_like_text", true}});
  family.processor["resample"] = 2;
  name(family, "multi_modal_projector.",
       {{"mm.norm", "mm_soft_emb_norm"}, {"mm.down", "mm_input_projection_weight"}});
  family.tower.gguf_roles.insert({{"mm.norm", "mm.soft_emb_norm"}, {"mm.down", "mm.input_projection"}});
  family.layout = layouts::gemma3;
  family.placeholder = family.written = "<start_of_image>";
  family.row_markers = {"<image_soft_token>", "<pad>"};
  family.averages = true;
  family.adjust = [](VisionFamily&, json::object& settings, const Checkpoint& whole) {
    if (whole.format == Format::kGguf) return;
    const Settings given(settings);
    const auto side = static_cast<int>(std::sqrt(Settings(whole.settings).size("mm_tokens_per_image", 256)));
    settings["merge_size"] = given.size("image_size") / given.size("patch_size") / side;
  };
  return family;
}

VisionFamily gemma4() {
  VisionFamily family = siglip({"gemma4"}, "gemma4v");
  family.text_architectures = {"gemma4"};
  set(family.tower.defaults, {{"num_hidden_layers", 16},
                              {"patch_size", 16},
                              {"merge_size", 3},
                              {"use_rope", true},
                              {"rope_theta", 100},
                              {"signed_pixels", true}});
  set(family.processor, {{"max_soft_tokens", 280}, {"do_normalize", false}});
  family.tower.synonyms = {{"pooling_kernel_size", "merge_size"}};
  family.tower.tensors.clear();
  name(family, "",
       {{"token_embd", "patch_embedder.input_proj"},
        {"position_embd", "patch_embedder.position_embedding_table"},
        {"std_bias", "std_bias"},
        {"std_scale", "std_scale"},
        {"mm.down", "embed_vision.embedding_projection"}});
  name(family, "encoder.layers.#.",
       {{"attn_norm", "input_layernorm"},
        {"attn_q", "self_attn.q_proj"},
        {"attn_k", "self_attn.k_proj"},
        {"attn_v", "self_attn.v_proj"},
        {"attn_q_norm", "self_attn.q_norm"},
        {"attn_k_norm", "self_attn.k_norm"},
        {"attn_output", "self_attn.o_proj"},
        {"attn_post_norm", "post_attention_layernorm"},
        {"ffn_norm", "pre_feedforward_layernorm"},
        {"ffn_gate", "mlp.gate_proj"},
        {"ffn_up", "mlp.up_proj"},
        {"ffn_down", "mlp.down_proj"},
        {"ffn_post_norm", "post_feedforward_layernorm"}});
  family.tower.gguf_roles["mm.down"] = "mm.input_projection";
  family.tower.centered_norms = false;
  family.layout = layouts::gemma4;
  family.placeholder = family.written = "<|image|>";
  family.row_markers = {"<|image|>", "<pad>"};
  family.positions = PatchPositions::kByAxis;
  family.averages = family.clamps = true;
  return family;
}

// A tower for video, which takes a still image as two equal frames, whole and at nearly its own size.
VisionFamily qwen_vl(std::vector<std::string> model_types, std::string projector_type) {
  VisionFamily family = siglip(std::move(model_types), std::move(projector_type));
  set(family.tower.defaults,
      {{"merge_size", 2}, {"temporal_patch_size", 2}, {"use_rope", true}, {"rope_theta", 10000}});
  family.tower.synonyms = {{"depth", "num_hidden_layers"},
                           {"num_heads", "num_attention_heads"},
                           {"spatial_merge_size", "merge_size"}};
  family.tower.tensors = {{"token_embd", {"patch_embed.proj"}}};
  name(family, "blocks.#.",
       {{"attn_norm", "norm1"},
        {"attn_qkv", "attn.qkv"},
        {"attn_output", "attn.proj"},
        {"ffn_norm", "norm2"}});
  family.tower.gguf_roles.insert({{"mm.up", "mm.0"}, {"mm.down", "mm.2"}});
  family.layout = layouts::qwen2_vl;
  family.placeholder = "<|image_pad|>";
  family.written = "<|vision_start|><|image_pad|><|vision_end|>";
  family.row_markers = {"<|image_pad|>"};
  return family;
}

// Most of its layers attend within windows.
VisionFamily qwen2_5_vl() {
  VisionFamily family = qwen_vl({"qwen2_5_vl"}, "qwen2.5vl_merger");
  family.text_architectures = {"qwen2vl"};
  set(family.tower.defaults, {{"hidden_act", "silu"},
                              {"num_hidden_layers", 32},
                              {"num_attention_heads", 16},
                              {"patch_size", 14},
                              {"window_size", 112},
                              {"fullatt_block_indexes", {7, 15, 23, 31}}});
  set(family.processor, clip_colors());
  family.processor["size"] = json::object{{"shortest_edge", 4 * 28 * 28}, {"longest_edge", 16384 * 28 * 28}};
  name(family, "blocks.#.mlp.",
       {{"ffn_gate", "gate_proj"}, {"ffn_up", "up_proj"}, {"ffn_down", "down_proj"}});
  name(family, "merger.", {{"post_ln", "ln_q"}, {"mm.up", "mlp.0"}, {"mm.down", "mlp.2"}});
  family.tower.centered_norms = false;
  family.tower.gated_mlp = true;
  family.positions = PatchPositions::kNone;
  family.adjust = [](VisionFamily&, json::object& settings, const Checkpoint&) {
    const Settings given(settings);
    if (!given.has("n_wa_pattern")) return;
    json::array& full = settings["fullatt_block_indexes"].emplace_array();
    const int period = given.size("n_wa_pattern");
    for (int end = period; end <= given.size("num_hidden_layers"); end += period) full.emplace_back(end - 1);
  };
  return family;
}

// Some of the tower's layers have projectors of their own, whose rows join the decoder's first layers.
void add_deep_projectors(VisionFamily& family, json::object& settings, const Checkpoint&) {
  auto layers = get_or(settings, "deepstack_visual_indexes", std::vector<int>());
  if (const json::value* marks = find(settings, "is_deepstack_layers")) {
    for (int layer = 0; const json::value& mark : as_array(*marks, "is_deepstack_layers")) {
      if (mark == true) layers.push_back(layer);
      ++layer;
    }
  }
  for (int index = 0; const int layer : layers) {
    const std::string role = fmt::format("deepstack.{}.", layer);
    name(family, fmt::format("deepstack_merger_list.{}.", index++),
         {{role + "norm", "norm"}, {role + "up", "linear_fc1"}, {role + "down", "linear_fc2"}});
    family.tower.gguf_roles.insert({{role + "up", role + "fc1"}, {role + "down", role + "fc2"}});
  }
}

VisionFamily qwen3_vl() {
  VisionFamily family = qwen_vl({"qwen3_vl", "qwen3_5", "qwen3_5_moe"}, "qwen3vl_merger");
  family.text_architectures = {"qwen3vl", "qwen35", "qwen35moe"};
  family.processor["size"] = json::object{{"shortest_edge", 64 * 32 * 32}, {"longest_edge", 16384 * 32 * 32}};
  name(family, "blocks.#.mlp.", {{"ffn_up", "linear_fc1"}, {"ffn_down", "linear_fc2"}});
  name(family, "merger.", {{"post_ln", "norm"}, {"mm.up", "linear_fc1"}, {"mm.down", "linear_fc2"}});
  name(family, "", {{"position_embd", "pos_embed"}});
  family.positions = PatchPositions::kInterpolated;
  family.adjust = add_deep_projectors;
  return family;
}

void adjust_internvl(VisionFamily& family, json::object& settings, const Checkpoint& whole) {
  if (get_or(settings, "use_qk_norm", false) || whole.tensors.contains("v.blk.0.attn_q_norm.weight") ||
      get_or<std::string>(settings, "norm_type", "layer_norm") != "layer_norm") {
    fail("InternViT-6B, the tower of the largest InternVL models, is not supported");
  }
  if (get_or(whole.settings, "vision_feature_layer", -1) != -1 ||
      get_or(whole.settings, "downsample_ratio", 0.5) != 0.5) {
    fail("only the usual vision_feature_layer and downsample_ratio of InternVL are supported");
  }
  if (get_or(settings, "use_mean_pooling", true)) family.tower.tensors.erase("post_ln");
  set(family.processor, {{"min_patches", get_or(settings, "preproc_min_tiles", 1)},
                         {"max_patches", get_or(settings, "preproc_max_tiles", 12)}});
}

VisionFamily internvl() {
  VisionFamily family = siglip({"internvl"}, "internvl");
  family.text_architectures = {"qwen2", "qwen3", "qwen3moe", "llama", "gpt-oss"};
  set(family.tower.defaults, {{"hidden_act", "gelu"}, {"merge_size", 2}, {"projector_norm_eps", 1e-5}});
  set(family.processor, clip_colors());
  name(family, "embeddings.",
       {{"token_embd", "patch_embeddings.projection"},
        {"position_embd", "position_embeddings"},
        {"class_embd", "cls_token"}});
  name(family, "encoder.layer.#.",
       {{"attn_norm", "layernorm_before"},
        {"attn_q", "attention.q_proj"},
        {"attn_k", "attention.k_proj"},
        {"attn_v", "attention.v_proj"},
        {"attn_output", "attention.projection_layer"},
        {"ls1", "lambda_1"},
        {"ffn_norm", "layernorm_after"},
        {"ffn_up", "mlp.fc1"},
        {"ffn_down", "mlp.fc2"},
        {"ls2", "lambda_2"}});
  name(family, "", {{"post_ln", "layernorm"}});
  name(family, "multi_modal_projector.",
       {{"mm.norm", "layer_norm"}, {"mm.up", "linear_1"}, {"mm.down", "linear_2"}});
  family.tower.gguf_roles.insert(
      {{"mm.norm", "mm.model.mlp.0"}, {"mm.up", "mm.model.mlp.1"}, {"mm.down", "mm.model.mlp.3"}});
  family.layout = layouts::internvl;
  family.placeholder = "<IMG_CONTEXT>";
  family.written = "<IMG_CONTEXT>\n";
  family.row_markers = {"<IMG_CONTEXT>"};
  family.adjust = adjust_internvl;
  return family;
}

}  // namespace

const VisionFamily& vision_family_of(const Checkpoint& checkpoint) {
  static const std::vector<VisionFamily> kFamilies = {idefics3(), llava(),      llava_next(), gemma3(),
                                                      gemma4(),   qwen2_5_vl(), qwen3_vl(),   internvl()};
  const json::object& settings = checkpoint.settings;
  const bool gguf = checkpoint.format == Format::kGguf;
  const auto type = gguf ? get_or(settings, "clip.vision.projector_type",
                                  get_or<std::string>(settings, "clip.projector_type", "mlp"))
                         : get<std::string>(settings, "model_type");
  std::set<std::string> known;
  for (const VisionFamily& family : kFamilies) {
    for (const std::string& candidate :
         gguf ? std::vector{family.tower.architecture} : family.tower.model_types) {
      if (candidate.empty()) continue;
      if (candidate == type) return family;
      known.insert(candidate);
    }
  }
  fail("images are not supported with the {} \"{}\", only with these: {}",
       gguf ? "projector" : "architecture", type, fmt::join(known, ", "));
}

}  // namespace rushlight
