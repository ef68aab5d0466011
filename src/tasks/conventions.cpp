#include "tasks/conventions.h"

#include <cmath>

#include "base/error.h"

namespace rushlight {

json::object read_beside(const Checkpoint& checkpoint, const std::filesystem::path& name) {
  const std::filesystem::path path = checkpoint.path / name;
  return checkpoint.format == Format::kSafetensors && exists(path) ? read_json_object(path) : json::object();
}

namespace {

std::string read_template(const Checkpoint& checkpoint, const std::string& name) {
  const bool is_default = name == "default";
  if (checkpoint.format == Format::kGguf) {
    return get_or<std::string>(checkpoint.settings,
                               "tokenizer.chat_template" + (is_default ? "" : "." + name), "");
  }
  const auto path =
      checkpoint.path / (is_default ? "chat_template.jinja" : "additional_chat_templates/" + name + ".jinja");
  if (exists(path)) return read_text_file(path);
  for (const char* file : {"chat_template.json", "tokenizer_config.json"}) {  // A processor's comes first.
    const json::object config = read_beside(checkpoint, file);
    const json::value* templates = find(config, "chat_template");
    if (!templates) continue;
    if (!templates->is_array()) return is_default ? get<std::string>(config, "chat_template") : "";
    for (const json::value& entry : templates->get_array()) {
      const json::object& named = as_object(entry, "chat_template");
      if (get<std::string>(named, "name") == name) return get<std::string>(named, "template");
    }
  }
  return {};
}

}  // namespace

std::string read_chat_template(const Checkpoint& checkpoint) { return read_template(checkpoint, "default"); }
std::string read_tool_template(const Checkpoint& checkpoint) { return read_template(checkpoint, "tool_use"); }

GenerationOptions read_sampling_defaults(const Checkpoint& checkpoint) {
  const bool gguf = checkpoint.format == Format::kGguf;
  const json::object config = read_beside(checkpoint, "generation_config.json");
  const auto read = [&]<class T>(std::optional<T>& option, const char* key, const std::string& gguf_key) {
    option = gguf ? get_optional<T>(checkpoint.settings, "general.sampling." + gguf_key)
                  : get_optional<T>(config, key);
  };
  GenerationOptions options;
  read(options.temperature, "temperature", "temp");
  read(options.top_k, "top_k", "top_k");
  read(options.top_p, "top_p", "top_p");
  read(options.min_p, "min_p", "min_p");
  read(options.repetition_penalty, "repetition_penalty", "penalty_repeat");
  for (const Token token :
       get_or(gguf ? checkpoint.settings : config,
              gguf ? "tokenizer.ggml.suppress_tokens" : "suppress_tokens", std::vector<Token>())) {
    (options.logit_bias ? *options.logit_bias : options.logit_bias.emplace())[token] = -INFINITY;
  }
  if (options.top_k < 0) options.top_k.reset();
  if (!get_or(config, "do_sample", true)) options.temperature = 0;
  if (!options.temperature && !options.top_k && !options.top_p && !options.min_p) {
    options.temperature = 0.7F;
    options.top_p = 0.9F;
  }
  return options;
}

std::set<Token> read_end_tokens(const Checkpoint& checkpoint, const TokenPipeline& tokenizer) {
  std::set<Token> tokens;
  const auto add = [&](const json::object& settings, const char* key) {
    const json::value* ids = find(settings, key);
    if (!ids) return;
    std::vector<Token> list;
    convert(ids->is_array() ? *ids : json::array{*ids}, key, list);
    tokens.insert(list.begin(), list.end());
  };
  add(read_beside(checkpoint, "generation_config.json"), "eos_token_id");
  for (const char* key : {"eos_token_id", "tokenizer.ggml.eos_token_id", "tokenizer.ggml.eot_token_id",
                          "tokenizer.ggml.eom_token_id"}) {
    add(checkpoint.settings, key);
  }
  if (const auto eos = tokenizer.named_tokens().find("eos_token"); eos != tokenizer.named_tokens().end()) {
    tokens.insert(eos->second);
  }

  // GGUF has room for one end token, and many fine-tunes name only their base model's.
  for (const std::string_view marker :
       {"<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<end_of_turn>",
        "<turn|>", "<|end|>", "<|return|>", "<|call|>", "<|user|>", "<|observation|>", "<|tool_response>",
        "<eos>", "<｜end▁of▁sentence｜>"}) {
    if (marker == "<|end|>" && tokenizer.find("<|return|>")) {
      continue;  // In gpt-oss, that ends only a channel.
    }
    if (const auto token = tokenizer.find(marker)) tokens.insert(*token);
  }
  return tokens;
}

}  // namespace rushlight
