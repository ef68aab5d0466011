// The models themselves: their descriptions, their tokenizers, and loading them as Xinference does.

#include <algorithm>

#include "call.h"
#include "schema.h"

namespace rushlight::server {
namespace {

const char* xinference_type(ModelKind kind) {
  if (kind == ModelKind::kLanguageModel) return "LLM";
  return kind == ModelKind::kEmbedder ? "embedding" : kind == ModelKind::kReranker ? "rerank" : "flexible";
}

// OpenAI's fields, Xinference's and ours.
json::object description_of(const Catalog::Status& status) {
  const ServedModel& served = *status.served;
  json::array abilities(served.abilities.begin(), served.abilities.end());
  json::array xinference_abilities = abilities;
  std::ranges::replace(xinference_abilities, json::value("completion"), json::value("generate"));
  return {{"id", served.name},
          {"object", "model"},
          {"created", served.created},
          {"owned_by", "rushlight"},
          {"model_uid", served.name},
          {"model_name", served.name},
          {"model_type", xinference_type(served.kind)},
          {"model_ability", std::move(xinference_abilities)},
          {"kind", to_string(served.kind)},
          {"abilities", std::move(abilities)},
          {"loaded", status.loaded},
          {"context_length", status.context}};
}

void require_management(const Call& call) {
  if (call.service.settings.manage_models) return;
  throw HttpError(403, "loading and unloading are off; the server needs --manage-models", "management_off");
}

ModelSpec spec_of(Call& call) {
  json::object options = call.body;
  const json::object given = take_fields(options, "LoadRequest");
  const auto name = get<std::string>(given, "model_name");
  ModelSpec spec{get_or(given, "model_uid", name), get_or(given, "model_path", name)};

  json::object merged;
  const std::vector<ModelSpec>& known = call.service.settings.models;
  if (const auto same = std::ranges::find(known, spec.reference, &ModelSpec::name); same != known.end()) {
    spec.reference = same->reference;
    merged = parse_object(same->options.text, "the options");
  }
  if (const auto type = get_or<std::string>(given, "quantization", "none"); type != "none")
    spec.reference += ":" + type;
  for (const auto& [key, value] : options) {
    if (!value.is_null()) merged[key] = value;
  }
  spec.options = to_text(merged);
  return spec;
}

Tokenizer tokenizer_of(Call& call) {
  return std::visit([](const auto& model) { return model.tokenizer(); }, call.acquire(std::nullopt));
}

}  // namespace

void list_models(Call& call) {
  json::array data;
  for (const Catalog::Status& status : call.service.catalog.list()) data.push_back(description_of(status));
  call.respond(json::object{{"object", "list"}, {"data", std::move(data)}});
}

void describe_model(Call& call) { call.respond(description_of(call.service.catalog.describe(call.id))); }

void load_model(Call& call) {
  require_management(call);
  const ModelSpec spec = spec_of(call);
  call.service.catalog.add(spec, call.poll());
  call.respond(description_of(call.service.catalog.describe(spec.name)));
}

void unload_model(Call& call) {
  require_management(call);
  call.service.catalog.remove(call.id);
  call.respond(json::object{{"id", call.id}, {"object", "model"}, {"deleted", true}});
}

void tokenize(Call& call) {
  const std::vector<Token> tokens = tokenizer_of(call).encode(get<std::string>(call.body, "input"),
                                                              get_or(call.body, "add_special_tokens", true));
  call.respond(json::object{{"tokens", json::array(tokens.begin(), tokens.end())}, {"count", tokens.size()}});
}

void detokenize(Call& call) {
  const std::string text = tokenizer_of(call).decode(get<std::vector<Token>>(call.body, "input"),
                                                     get_or(call.body, "skip_special_tokens", false));
  call.respond(json::object{{"text", text}});
}

}  // namespace rushlight::server
