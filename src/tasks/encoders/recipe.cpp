#include "tasks/encoders/recipe.h"

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "formats/sentence_modules.h"
#include "tasks/conventions.h"
#include "tasks/encoders/purpose.h"

namespace rushlight {
namespace {

void refuse_all_but(const json::object& settings, std::string_view key,
                    std::initializer_list<std::string_view> harmless) {
  const json::value* members = find(settings, key);
  if (!members) return;
  for (const auto& member : as_object(*members, key)) {
    const std::string_view name = member.key();
    if (std::ranges::count(harmless, name) == 0) fail("{}.{} is not supported", key, name);
  }
}

void read_tokenizer_config(const json::object& config, EncoderRecipe& recipe) {
  // A tokenizer with no limit has one of about 10^30.
  if (const double limit = get_or(config, "model_max_length", 0.0); limit >= 1 && limit < INT_MAX) {
    recipe.max_length = static_cast<int>(limit);
  }
  recipe.cuts_start = get_or<std::string>(config, "truncation_side", "right") == "left";
  if (const auto inputs = get_optional<std::vector<std::string>>(config, "model_input_names")) {
    recipe.has_segments = std::ranges::count(*inputs, "token_type_ids") > 0;
  }
}

void read_message_format(const json::object& config, ModelKind kind, EncoderRecipe& recipe) {
  const json::value* modalities = find(config, "modality_config");
  const json::value* message =
      modalities ? find(as_object(*modalities, "modality_config"), "message") : nullptr;
  if (!message) return;
  if (kind != ModelKind::kReranker ||
      get_or<std::string>(as_object(*message, "message"), "format", "flat") == "structured") {
    fail("modality_config.message, which passes text through a chat template, is not supported here");
  }
  const json::value* settings = find(config, "processing_kwargs");
  const json::value* variables = settings ? find(settings->get_object(), "chat_template") : nullptr;
  recipe.chat_variables = variables ? as_object(*variables, "chat_template") : json::object();
}

void read_transformer_config(const json::object& config, ModelKind kind, EncoderRecipe& recipe) {
  for (const char* key : {"query_length", "document_length", "query_expansion", "tokenizer_name_or_path"}) {
    if (find(config, key)) fail("{} is not supported", key);
  }
  for (const char* key :
       {"model_args", "model_kwargs", "tokenizer_args", "processor_kwargs", "config_args", "config_kwargs"}) {
    refuse_all_but(config, key,
                   {"trust_remote_code", "dtype", "torch_dtype", "attn_implementation", "padding_side"});
  }
  refuse_all_but(config, "processing_kwargs", {"chat_template"});
  if (find(config, "max_seq_length")) recipe.max_length = get<int>(config, "max_seq_length");
  recipe.lowers_case = get_or(config, "do_lower_case", false);
  read_message_format(config, kind, recipe);
}

void read_model_config(const json::object& config, EncoderRecipe& recipe) {
  if (const json::value* prompts = find(config, "prompts")) {
    for (const auto& prompt : as_object(*prompts, "prompts")) {
      recipe.prompts[prompt.key()] = get_or<std::string>(prompts->get_object(), prompt.key(), "");
    }
  }
  if (const auto name = get_optional<std::string>(config, "default_prompt_name")) {
    if (!recipe.prompts.contains(*name))
      fail("default_prompt_name is \"{}\", which is not in prompts", *name);
    recipe.default_prompt = recipe.prompts[*name];
  }
  recipe.dimensions = get_optional<int>(config, "truncate_dim");
}

void read_pooling(const json::object& config, EncoderRecipe& recipe) {
  constexpr std::pair<const char*, const char*> kOldFlags[] = {
      {"pooling_mode_cls_token", "cls"},
      {"pooling_mode_max_tokens", "max"},
      {"pooling_mode_mean_tokens", "mean"},
      {"pooling_mode_mean_sqrt_len_tokens", "mean_sqrt_len_tokens"},
      {"pooling_mode_weightedmean_tokens", "weightedmean"},
      {"pooling_mode_lasttoken", "lasttoken"}};
  std::vector<std::string> modes;
  if (const json::value* given = find(config, "pooling_mode")) {
    convert(given->is_array() ? *given : json::array(1, *given), "pooling_mode", modes);
  } else {
    for (const auto& [flag, mode] : kOldFlags) {
      if (get_or(config, flag, false)) modes.emplace_back(mode);
    }
  }
  if (modes.size() > 1) fail("joining the pooling modes {} and {} is not supported", modes[0], modes[1]);
  if (!modes.empty()) recipe.pooling = parse_pooling(modes[0] == "lasttoken" ? "last" : modes[0]);
  recipe.pools_prompt = get_or(config, "include_prompt", true);
}

Activation activation_of(const json::object& config) {
  constexpr std::pair<std::string_view, Activation> kClasses[] = {
      {".Identity", Activation::kNone}, {".Tanh", Activation::kTanh}, {".Sigmoid", Activation::kSigmoid},
      {".SiLU", Activation::kSilu},     {".GELU", Activation::kGelu}, {".ReLU", Activation::kRelu}};
  const auto name = get_or<std::string>(config, "activation_function", "torch.nn.Tanh");
  for (const auto& [end, activation] : kClasses) {
    if (name.starts_with("torch.") && name.ends_with(end)) return activation;
  }
  fail("the activation_function {} is not supported", name);
}

std::optional<DenseLayer> take_dense(Checkpoint& weights, const std::string& name) {
  auto weight = weights.tensors.extract(name + ".weight");
  if (!weight) return std::nullopt;
  DenseLayer layer{std::move(weight.mapped())};
  if (auto bias = weights.tensors.extract(name + ".bias")) layer.bias = std::move(bias.mapped());
  return layer;
}

DenseLayer read_dense(const std::filesystem::path& folder, const json::object& config) {
  if (get_or(config, "use_residual", false)) fail("use_residual is not supported");
  if (exists(folder / "config.json") && !exists(folder / "model.safetensors")) {
    fail(
        "it has no model.safetensors; pytorch_model.bin cannot be read, so save the model again with "
        "sentence-transformers' save()");
  }
  Checkpoint weights = open_checkpoint(folder);
  std::optional<DenseLayer> layer = take_dense(weights, "linear");
  if (!layer) fail("it has no tensor linear.weight");
  layer->activation = activation_of(config);
  return *std::move(layer);
}

void read_module(const Checkpoint& checkpoint, const SentenceModule& module, EncoderRecipe& recipe) {
  const json::object config = read_beside(checkpoint, module.path / "config.json");
  if (module.type == "LogitScore") {
    recipe.yes_and_no = {get<Token>(config, "true_token_id"), get<Token>(config, "false_token_id")};
    return;
  }
  for (const char* key : {"module_input_name", "module_output_name"}) {
    const auto name = get_or<std::string>(config, key, "sentence_embedding");
    if (name != "sentence_embedding") fail("{} \"{}\" is not supported", key, name);
  }
  if (module.type == "Pooling") {
    if (config.empty()) fail("its config.json is missing");
    read_pooling(config, recipe);
  }
  if (module.type == "Dense") recipe.dense.push_back(read_dense(checkpoint.path / module.path, config));
  if (module.type == "Normalize") recipe.normalizes = true;
}

bool may_follow(std::string_view type, std::string_view before, ModelKind kind) {
  if (type == "Transformer") return before.empty();
  if (kind != ModelKind::kEmbedder) return type == "LogitScore" && before == "Transformer";
  if (type == "Pooling") return before == "Transformer";
  return (type == "Dense" || type == "Normalize") && (before == "Pooling" || before == "Dense");
}

void read_modules(const Checkpoint& checkpoint, const std::vector<SentenceModule>& modules, ModelKind kind,
                  EncoderRecipe& recipe) {
  std::string_view before;
  for (const SentenceModule& module : modules) {
    if (module.type == "Dropout") continue;
    if (!may_follow(module.type, before, kind)) {
      fail("modules.json: the module {} is not supported {}{}; the order must be Transformer, {}",
           module.type, before.empty() ? "at the start" : "after ", before,
           kind == ModelKind::kEmbedder ? "Pooling, any Dense layers, Normalize" : "LogitScore");
    }
    if (before.empty() && !module.path.empty()) {
      fail("modules.json: the Transformer must be in the model's own folder, not {}", module.path.string());
    }
    if (!before.empty()) about(module.path.string(), [&] { read_module(checkpoint, module, recipe); });
    before = module.type;
  }
}

EncoderRecipe read_folder(const Checkpoint& checkpoint, ModelKind kind) {
  EncoderRecipe recipe;
  const auto read = [&](const std::string& name, const auto& reader) {
    const json::object config = read_beside(checkpoint, name);
    about(name, [&] { reader(config, recipe); });
  };
  read("tokenizer_config.json", read_tokenizer_config);
  const std::vector<SentenceModule> modules = read_sentence_modules(checkpoint.path);
  if (modules.empty()) return recipe;
  for (const char* family : {"bert", "roberta", "distilbert", "camembert", "xlm-roberta"}) {
    const std::string name = fmt::format("sentence_{}_config.json", family);
    if (!exists(checkpoint.path / name)) continue;
    read(name, [kind](const json::object& config, EncoderRecipe& to) {
      read_transformer_config(config, kind, to);
    });
    break;
  }
  read("config_sentence_transformers.json", read_model_config);
  read_modules(checkpoint, modules, kind, recipe);
  return recipe;
}

// GGUF keeps no prompts and no length limit, and does not say whether to normalize. Its users expect that.
EncoderRecipe take_from_gguf(Checkpoint& checkpoint) {
  EncoderRecipe recipe{.normalizes = true};
  const int pooling = get_or(checkpoint.settings, gguf_key(checkpoint, "pooling_type"), 0);
  if (pooling < 0 || pooling > 4) fail("pooling_type must be from 0 to 4, not {}", pooling);
  if (pooling == 2) recipe.pooling = Pooling::kFirst;
  if (pooling == 3) recipe.pooling = Pooling::kLast;
  for (const char* name : {"dense_2", "dense_3"}) {
    if (std::optional<DenseLayer> layer = take_dense(checkpoint, name))
      recipe.dense.push_back(*std::move(layer));
  }
  if (family_name(checkpoint) == "gemma-embedding" && recipe.dense.empty()) {
    fail(
        "this EmbeddingGemma file lacks the model's Dense layers; use one that was converted with "
        "--sentence-transformers-dense-modules, or the safetensors model");
  }
  return recipe;
}

}  // namespace

EncoderRecipe take_recipe(Checkpoint& checkpoint, ModelKind kind) {
  EncoderRecipe recipe =
      checkpoint.format == Format::kGguf ? take_from_gguf(checkpoint) : read_folder(checkpoint, kind);
  // Callers may always say which side a text is on, whatever the model calls it.
  for (const char* name : {"passage", "corpus"}) {
    if (recipe.prompts.contains(name) && recipe.prompts["document"].empty()) {
      recipe.prompts["document"] = recipe.prompts[name];
    }
  }
  for (const char* name : {"query", "document"}) recipe.prompts.try_emplace(name);
  return recipe;
}

}  // namespace rushlight
