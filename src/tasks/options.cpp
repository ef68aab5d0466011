#include "tasks/options.h"

#include <strings.h>

#include <charconv>
#include <climits>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "base/thread_pool.h"
#include "base/utf8.h"
#include "tasks/chat/reply_rules.h"
#include "tasks/device.h"

namespace rushlight {
namespace {

constexpr size_t kMaxStops = 1024;
constexpr size_t kMaxStopBytes = 4096;
constexpr int kMaxLogprobs = 1024;

using rushlight::convert;

void convert(const json::value& value, std::string_view, Json& result) { result.text = to_json_text(value); }

void convert(const json::value& value, std::string_view name, std::map<Token, float>& result) {
  for (const auto& [key, bias] : as_object(value, name)) {
    Token token = 0;
    const auto [end, error] = std::from_chars(key.begin(), key.end(), token);
    if (error != std::errc() || end != key.end()) {
      fail("{} must have token ids as keys, not \"{}\"", name, std::string_view(key));
    }
    convert(bias, name, result[token]);
  }
}

// Some options have a second shape, as in OpenAI's API.
json::value in_first_shape(std::string_view name, const json::value& value) {
  if (name == "stop" && value.is_string()) return json::array{value};
  if (name != "tool_choice" || !value.is_object()) return value;
  return about(
      name, [&] { return require(as_object(require(value.get_object(), "function"), "function"), "name"); });
}

// Returns whether there is such an option.
bool set_option(GenerationOptions& options, std::string_view key, const json::value& value) {
  bool known = false;
  GenerationOptions::for_each([&](std::string_view name, auto member, const char*) {
    if (name != key) return;
    known = true;
    if (value.is_null()) return;
    convert(in_first_shape(name, value), name, (options.*member).emplace());
  });
  return known;
}

template <class T>
void check_range(std::string_view name, const std::optional<T>& value, T lowest, T highest) {
  if (value && !(*value >= lowest && *value <= highest)) {
    fail("{} must be from {} to {}, not {}", name, lowest, highest, *value);
  }
}

}  // namespace

GenerationOptions GenerationOptions::from_json(const Json& object) {
  GenerationOptions options;
  for (const auto& [key, value] : parse_json_object(object.text, "the options")) {
    if (!set_option(options, key, value)) fail("there is no generation option \"{}\"", std::string_view(key));
  }
  return options;
}

LoadOptions LoadOptions::from_json(const Json& object) {
  LoadOptions options;
  options.update(object);
  return options;
}

void LoadOptions::update(const Json& object) {
  const json::object given = parse_json_object(object.text, "the options");
  for (const auto& entry : given) {
    const std::string_view key = entry.key();
    const json::value& value = entry.value();
    const auto is = [&](std::string_view name, auto& field) {
      if (key == name && !value.is_null()) convert(value, name, field);
      return key == name;
    };
    if (key == "threads" || key == "context") {
      if (!value.is_null()) (key == "threads" ? threads : context) = get<int>(given, key);
    } else if (key == "memory" || key == "prefix_memory") {
      if (!value.is_null()) {
        (key == "memory" ? memory : prefix_memory) =
            parse_bytes(value.is_string() ? get<std::string>(given, key) : to_json_text(value));
      }
    } else if (key == "kv_type") {
      if (!value.is_null()) kv_type = parse_kv_type(get<std::string>(given, key));
    } else if (key == "quantize") {
      if (!value.is_null()) quantize = parse_quantize(get<std::string>(given, key));
    } else if (!is("device", device) && !is("tokenizer", tokenizer) && !is("revision", revision) &&
               !is("chat_template", chat_template) && !is("prefix_cache", prefix_cache) &&
               !is("draft", draft) && !set_option(defaults, key, value)) {
      fail("there is no load or generation option \"{}\"", key);
    }
  }
}

KvType parse_kv_type(const std::string& name) {
  if (strcasecmp(name.c_str(), "q8") != 0) fail("kv_type must be q8 or left out, not \"{}\"", name);
  return KvType::kQ8;
}

Quantize parse_quantize(const std::string& name) {
  if (strcasecmp(name.c_str(), "q8") == 0) return Quantize::kQ8;
  if (strcasecmp(name.c_str(), "q4") == 0) return Quantize::kQ4;
  fail("quantize must be q8 or q4, not \"{}\"", name);
}

std::uint64_t parse_bytes(const std::string& text) {
  constexpr std::pair<const char*, double> kUnits[] = {
      {"", 1},       {"B", 1},        {"KB", 1e3},     {"MB", 1e6},     {"GB", 1e9},
      {"TB", 1e12},  {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40},
      {"K", 0x1p10}, {"M", 0x1p20},   {"G", 0x1p30},   {"T", 0x1p40}};
  double number = 0;
  const char* unit = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  if (*unit == ' ') ++unit;
  for (const auto& [name, bytes] : kUnits) {
    if (strcasecmp(unit, name) == 0 && number * bytes >= 1 && number * bytes < 0x1p62) {
      return static_cast<std::uint64_t>(number * bytes);
    }
  }
  fail("memory must be a number of bytes such as 8GB or 512MiB, not \"{}\"", text);
}

GenerationOptions with_defaults(GenerationOptions options, GenerationOptions defaults) {
  if (options.json_schema || options.regex || options.choices) {
    defaults.json_schema.reset();
    defaults.regex.reset();
    defaults.choices.reset();
  }
  if (options.chat_template_kwargs) {
    json::object variables = parse_json_object(options.chat_template_kwargs->text, "chat_template_kwargs");
    if (variables.contains("enable_thinking")) defaults.enable_thinking.reset();
    if (defaults.chat_template_kwargs) {
      for (const auto& [key, value] :
           parse_json_object(defaults.chat_template_kwargs->text, "chat_template_kwargs")) {
        variables.emplace(key, value);
      }
      options.chat_template_kwargs = Json{to_json_text(variables)};
    }
  }
  GenerationOptions::for_each([&](const char*, auto member, const char*) {
    if (!(options.*member)) options.*member = std::move(defaults.*member);
  });
  return options;
}

void LoadOptions::check() const {
  gpu_named(device);
  check_range("threads", threads, 1, kMaxThreads);
  if (context && *context < 2) fail("context must be at least 2 tokens, not {}", *context);
  defaults.check();
}

void GenerationOptions::check() const {
  check_range("max_tokens", max_tokens, 1, INT_MAX);
  check_range("temperature", temperature, 0.0F, 100.0F);
  check_range("top_k", top_k, 0, INT_MAX);
  check_range("top_p", top_p, 0.0F, 1.0F);
  check_range("min_p", min_p, 0.0F, 1.0F);
  check_range("repetition_penalty", repetition_penalty, 0.01F, 100.0F);
  check_range("presence_penalty", presence_penalty, -100.0F, 100.0F);
  check_range("frequency_penalty", frequency_penalty, -100.0F, 100.0F);
  check_range("repetition_window", repetition_window, 0, INT_MAX);
  check_range("thinking_budget", thinking_budget, 0, INT_MAX);
  check_range("logprobs", logprobs, 0, kMaxLogprobs);
  if (chat_template_kwargs) parse_json_object(chat_template_kwargs->text, "chat_template_kwargs");
  if (logit_bias) {
    for (const auto& [token, bias] : *logit_bias) {
      if (!(bias < INFINITY)) {
        fail("logit_bias for token {} must be finite or negative infinity, not {}", token, bias);
      }
    }
  }
  if (stop) {
    check_range("the number of stop strings", std::optional(stop->size()), size_t{0}, kMaxStops);
    for (const std::string& text : *stop) {
      check_range("the length of a stop string", std::optional(text.size()), size_t{1}, kMaxStopBytes);
      require_utf8(text, "a stop string");
    }
  }
  chat::check_enforceable(*this);
}

}  // namespace rushlight
