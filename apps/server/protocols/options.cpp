#include "protocols/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

namespace rushlight::server {
namespace {

constexpr std::string_view kVariables = "chat_template_kwargs";

// An option as the library takes it, or null. The clients of llama.cpp and vLLM say "none" with -1, and forms
// send their empty boxes.
json::value meaning_of(std::string_view option, json::value value) {
  if (value == -1) {
    if (option == "max_tokens" || option == "seed") return nullptr;
    if (option == "top_k") return 0;
    if (option == "repetition_window") return INT_MAX;
  }
  if (option == "stop" && value == "") return json::array();
  if (json::array* list = value.if_array(); list && option == "stop") {
    list->erase(std::remove(list->begin(), list->end(), ""), list->end());
  }
  return value;
}

}  // namespace

Options::Options(const Call& call) : call_(call) {
  GenerationOptions::for_each([&](std::string_view name, auto, const char*) {
    if (name != "logprobs" && name != "tools" && name != "tool_choice") alias(name, name);
  });
  if (const json::value* variables = find(given_, kVariables); variables && variables->is_string()) {
    given_[kVariables] = parse_object(variables->get_string(), kVariables);
  }
  alias("cache_salt", "cache_key");
}

void Options::set(std::string_view option, const json::value* value, std::string_view field) {
  if (!value) return;
  const json::value meant = meaning_of(option, *value);
  if (meant.is_null()) return;
  const auto [entry, is_new] = given_.emplace(option, meant);
  if (!is_new && entry->value() != meant) refuse_field(field, fmt::format("disagrees with {}", option));
}

void Options::alias(std::string_view field, std::string_view option) {
  set(option, find(call_.body, field), field);
}

void Options::assume(std::string_view option, const json::value& value) {
  if (!object_at(given_, kVariables).contains(option)) given_.emplace(option, value);
}

void Options::set_format(const json::object& format, std::string_view field) {
  const auto type = get_or<std::string>(format, "type", "text");
  if (type == "text") return;
  const json::value any_object = {{"type", "object"}};
  const json::value* schema = find(format, "schema");
  if (!schema) schema = find(object_at(format, "json_schema"), "schema");
  if (!schema && type == "json_schema") refuse_field(field, "is of type json_schema, but has no schema");
  set("json_schema", schema ? schema : &any_object, field);
}

void Options::set_effort(const json::value* effort) {
  if (!effort || *effort == "none") return;
  given_.emplace(kVariables, json::object()).first->value().as_object().emplace("reasoning_effort", *effort);
}

void Options::set_reasoning_effort(const json::value* effort) {
  set_effort(effort);
  if (effort) assume("enable_thinking", *effort != "none");
}

GenerationOptions Options::done() const {
  GenerationOptions options = GenerationOptions::from_json(to_text(given_));
  // How soon an answer comes would tell one key's holder what another has asked.
  const std::string own = options.cache_key.value_or(call_.served().options.defaults.cache_key.value_or(""));
  options.cache_key = fmt::format("{}:{}", call_.key, own);
  return options;
}

}  // namespace rushlight::server
