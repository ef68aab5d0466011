#include "text/tokenizer/tokenizer_config.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "text/tokenizer/descriptions.h"

namespace rushlight::tokenization {
namespace {

// The names that a family's class gives when the files do not. The first family that fits counts.
constexpr std::pair<std::string_view, std::string_view> kUsualNames[] = {
    {"roberta", R"({"bos_token": "<s>", "eos_token": "</s>", "cls_token": "<s>", "sep_token": "</s>",
                    "unk_token": "<unk>", "pad_token": "<pad>", "mask_token": "<mask>"})"},
    {"mpnet", R"({"bos_token": "<s>", "eos_token": "</s>", "cls_token": "<s>", "sep_token": "</s>",
                  "unk_token": "[UNK]", "pad_token": "<pad>", "mask_token": "<mask>"})"},
    {"bert", R"({"cls_token": "[CLS]", "sep_token": "[SEP]", "unk_token": "[UNK]", "pad_token": "[PAD]",
                 "mask_token": "[MASK]"})"},
    {"gpt2", R"({"bos_token": "<|endoftext|>", "eos_token": "<|endoftext|>", "unk_token": "<|endoftext|>"})"},
    {"qwen2",
     R"({"eos_token": "<|endoftext|>", "unk_token": "<|endoftext|>", "pad_token": "<|endoftext|>"})"},
    {"llama", R"({"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"})"},
    {"t5", R"({"eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"})"}};

json::object read_if_present(const std::filesystem::path& path) {
  return std::filesystem::exists(path) ? read_json_object(path) : json::object();
}

// Makes a control token of `token`, a spelling or an object. One that is added already keeps its manners.
Token add_special(const json::value& token, std::string_view name, Blueprint& blueprint) {
  json::object settings = token.is_string() ? json::object{{"content", token}} : as_object(token, name);
  settings["special"] = true;
  const Token id = blueprint.intern(get<std::string>(settings, "content"));
  if (!blueprint.added_tokens.contains(id)) blueprint.add_token(settings, id);
  blueprint.added_tokens[id].special = true;
  return id;
}

// The settings of `description[stage]`, if it is one step of that type.
json::object* step_of_type(json::object& description, std::string_view stage, std::string_view type) {
  json::object* step = description[stage].if_object();
  return step && get_or<std::string>(*step, "type", "") == type ? step : nullptr;
}

}  // namespace

TokenizerConfig::TokenizerConfig(const std::filesystem::path& folder, std::string_view fallback_family)
    : settings_(read_if_present(folder / "tokenizer_config.json")),
      model_type_(get_or<std::string>(read_if_present(folder / "config.json"), "model_type", "")),
      family_(get_or(settings_, "tokenizer_class", model_type_)) {
  std::ranges::transform(family_, family_.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? c | 0x20 : c; });
  if (family_.empty()) family_ = fallback_family;
  if (settings_.contains("added_tokens_decoder")) return;
  for (const auto& [key, value] : read_if_present(folder / "special_tokens_map.json")) settings_[key] = value;
  old_added_tokens_ = read_if_present(folder / "added_tokens.json");
}

void TokenizerConfig::apply(Blueprint& blueprint) const {
  add_tokens(blueprint);
  std::vector<Token> old_ids;
  for (const auto& entry : old_added_tokens_) {
    const Token id = blueprint.intern(entry.key(), get<Token>(old_added_tokens_, entry.key()));
    if (blueprint.added_tokens.try_emplace(id).second) old_ids.push_back(id);
  }
  name_tokens(blueprint);
  for (const Token id : old_ids) blueprint.added_tokens[id].normalized = !blueprint.added_tokens[id].special;
  override_steps(blueprint.description);
}

void TokenizerConfig::add_tokens(Blueprint& blueprint) const {
  std::map<Token, const json::object*> listed;
  if (const json::value* tokens = find(settings_, "added_tokens_decoder")) {
    for (const auto& [key, token] : as_object(*tokens, "added_tokens_decoder")) {
      Token id = 0;
      if (std::from_chars(key.begin(), key.end(), id).ptr != key.end()) {
        fail("added_tokens_decoder must be keyed by ids, not \"{}\"", std::string_view(key));
      }
      listed[id] = &as_object(token, "an added token");
    }
  }
  for (const auto& [id, token] : listed) blueprint.add_token(*token, id);
}

void TokenizerConfig::name_tokens(Blueprint& blueprint) const {
  const auto name = [&](std::string_view key, const json::value& token) {
    const bool is_token = token.is_object() || (token.is_string() && !token.get_string().empty());
    if (key.ends_with("_token") && is_token)
      blueprint.named_tokens[std::string(key)] = add_special(token, key, blueprint);
  };
  const auto* usual =
      std::ranges::find_if(kUsualNames, [&](const auto& names) { return is_family(names.first); });
  if (usual != std::end(kUsualNames)) {
    for (const auto& [key, token] : parse_json_object(usual->second, usual->first)) {
      if (!settings_.contains(key) && blueprint.vocabulary.find(token.get_string())) name(key, token);
    }
  }
  for (const auto& [key, token] : settings_) name(key, token);
  for (const std::string_view key : {"additional_special_tokens", "extra_special_tokens"}) {
    const json::value* tokens = find(settings_, key);
    if (tokens && tokens->is_object()) {
      for (const auto& [inner_key, token] : tokens->get_object()) name(inner_key, token);
    } else if (tokens) {
      for (const json::value& token : as_array(*tokens, key)) add_special(token, key, blueprint);
    }
  }
}

void TokenizerConfig::override_steps(json::object& description) const {
  if (json::object* normalizer = step_of_type(description, "normalizer", "BertNormalizer")) {
    constexpr std::pair<std::string_view, std::string_view> kKeys[] = {
        {"do_lower_case", "lowercase"},
        {"strip_accents", "strip_accents"},
        {"tokenize_chinese_chars", "handle_chinese_chars"}};
    for (const auto& [ours, theirs] : kKeys) {
      if (const json::value* value = settings_.if_contains(ours)) (*normalizer)[theirs] = *value;
    }
  }
  json::object* byte_level = step_of_type(description, "pre_tokenizer", "ByteLevel");
  if (byte_level && (is_family("gpt2") || is_family("roberta"))) {
    (*byte_level)["add_prefix_space"] = flag("add_prefix_space", false);
  }
  // Whether a space follows an added token. `transformers` leaves Phi-3 and LLaVA as their files have it.
  const json::object* bpe = step_of_type(description, "model", "BPE");
  const bool takes_file_as_it_is =
      model_type_ == "phi3" || model_type_ == "llava" || model_type_ == "llava_next";
  if (bpe && get_or(*bpe, "byte_fallback", false) && is_family("llamatokenizer") && !takes_file_as_it_is) {
    const char* scheme = !flag("add_prefix_space", true) ? "never"
                         : flag("legacy", false)         ? "always"
                                                         : "first";
    for (const auto& [stage, steps] : describe_sentencepiece({.prepend_scheme = scheme})) {
      if (stage != "model") description[stage] = steps;
    }
  }
}

}  // namespace rushlight::tokenization
