#include "rushlight/inspect.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/utf8.h"
#include "hub/preview.h"
#include "hub/resolve.h"
#include "tasks/abilities.h"
#include "tasks/encoders/encoder_plan.h"
#include "tasks/encoders/purpose.h"

namespace rushlight {
namespace {

// What any model's settings say, whether or not its family is known.
void describe_settings(const Checkpoint& checkpoint, Inspection& result) {
  const bool gguf = checkpoint.format == Format::kGguf;
  const json::value* text = find(checkpoint.settings, "text_config");
  const json::object& settings = text && text->is_object() ? text->get_object() : checkpoint.settings;
  const json::value* name = find(settings, gguf ? "general.architecture" : "model_type");
  if (name && name->is_string()) result.family = name->get_string();

  const auto first_of = [&](std::initializer_list<std::string> keys) -> std::optional<int> {
    for (const std::string& key : keys) {
      const json::value* value = find(settings, key);
      if (value && value->is_int64() && std::in_range<int>(value->get_int64())) {
        return static_cast<int>(value->get_int64());
      }
    }
    return std::nullopt;
  };
  result.format = gguf ? "gguf" : "safetensors";
  result.layers =
      first_of({result.family + ".block_count", "num_hidden_layers", "n_layer", "n_layers", "num_layers"});
  result.context = first_of({result.family + ".context_length", "max_position_embeddings", "n_positions"});
}

void describe_weights(const Checkpoint& checkpoint, Inspection& result) {
  std::uint64_t values = 0;
  for (const auto& [type, count] : checkpoint.stored_values) values += count;
  for (const auto& [type, count] : checkpoint.stored_values) {
    if (count > 0) result.weight_types[type] = static_cast<double>(count) / static_cast<double>(values);
  }
  // GPTQ, AWQ, bitsandbytes and MLX pack several parameters into each integer.
  const auto packs = [&](const char* type) {
    return result.weight_types.contains(type) && result.weight_types.at(type) > 0.01;
  };
  if (!packs("I32") && !packs("U32") && !packs("U8")) result.parameters = values;
  result.file_bytes = checkpoint.file_bytes;
}

// A stand-in's tensors are zeros, and frequencies are divided by these.
void assume_plain_rope(Checkpoint& checkpoint) {
  for (auto& [name, tensor] : checkpoint.tensors) {
    if (!name.starts_with("rope_f")) continue;
    tensor.type = WeightType::kF32;
    tensor.recipe = [columns = static_cast<size_t>(tensor.columns())](int, int rows, std::byte* out) {
      const std::vector<float> ones(rows * columns, 1);
      std::memcpy(out, ones.data(), ones.size() * sizeof(float));
    };
  }
}

void describe_placement(const Placement& placement, Inspection& result) {
  result.device = placement.device;
  result.device_reason = repair_utf8(placement.device_reason);
  result.backend = placement.backend->name();
  result.memory_budget = placement.budget;
}

// Goes as far as loading would without a matrix, and keeps what was learnt on the way.
void rehearse_load(const Checkpoint& checkpoint, const LoadOptions& options, LoadPlan& plan,
                   Inspection& result) {
  const auto tokens = [&] {
    return options.context.value_or(std::min(plan.wanted_context, kAssuredContext));
  };
  try {
    if (!checkpoint.refusal.empty()) throw Error(checkpoint.refusal);
    plan.read(checkpoint, options);
    plan.require_room(tokens());
  } catch (const Error& error) {
    result.problem = error.what();
  }
  describe_placement(plan, result);
  if (!plan.outline) return;
  result.family = plan.outline->info.family;
  result.layers = plan.outline->info.layers;
  result.context = plan.outline->info.context;
  if (plan.wanted_context > 0) result.memory = plan.memory_for(tokens());
}

void rehearse_encoder(Checkpoint checkpoint, const LoadOptions& options, ModelKind kind, Inspection& result) {
  EncoderPlan plan(options, kind);
  try {
    if (!checkpoint.refusal.empty()) throw Error(checkpoint.refusal);
    plan.read(checkpoint, options);
    result.family = plan.outline.info.family;
    result.layers = plan.outline.info.layers;
    result.context = plan.outline.info.context;
    result.memory = plan.memory();
    plan.require_room();
  } catch (const Error& error) {
    result.problem = error.what();
  }
  describe_placement(plan, result);
}

// Settings that cannot be read are left for the rehearsal to report.
ModelKind likely_kind(const Checkpoint& checkpoint) {
  try {
    return kind_of(checkpoint);
  } catch (const Error&) {
    return ModelKind::kLanguageModel;
  }
}

// A message about a stand-in names the repository instead of a folder that is about to vanish.
std::string as_published(std::string message, const hub::Preview& model, const std::string& reference) {
  if (!model.stand_in) return message;
  const std::string folder = model.stand_in->path();
  const std::string repository = hub::parse_reference(reference).value().repository;
  for (size_t at = message.find(folder); at != message.npos;
       at = message.find(folder, at + repository.size()))
    message.replace(at, folder.size(), repository);
  return message;
}

template <class T>
json::value or_null(const std::optional<T>& value) {
  return value ? json::value(*value) : json::value();
}

}  // namespace

Inspection inspect(const std::string& reference, const LoadOptions& options) {
  LoadPlan plan(options);
  const hub::Preview model = preview(reference, {options.revision, options.progress});
  Checkpoint checkpoint = [&] {
    try {
      return survey_checkpoint(model.path);
    } catch (const Error& error) {
      throw Error(as_published(error.what(), model, reference));
    }
  }();
  if (model.stand_in) assume_plain_rope(checkpoint);

  Inspection result;
  describe_settings(checkpoint, result);
  describe_weights(checkpoint, result);
  const ModelKind kind = likely_kind(checkpoint);
  result.kind = to_string(kind);
  if (kind == ModelKind::kLanguageModel) {
    rehearse_load(checkpoint, options, plan, result);
  } else {
    rehearse_encoder(checkpoint, options, kind, result);
  }
  // Paths, and the strings of a GGUF file, may hold any bytes.
  result.family = repair_utf8(result.family);
  if (result.problem) result.problem = repair_utf8(as_published(*result.problem, model, reference));

  if (kind != ModelKind::kLanguageModel) {
    constexpr const char* kAbilities[] = {"", "embedding", "reranking", "classification", "entities"};
    result.abilities = {kAbilities[static_cast<int>(kind)]};
    if (!result.memory) result.unsupported_abilities = result.abilities;  // It failed for more than room.
    return result;
  }
  result.abilities =
      find_abilities(checkpoint, options.chat_template, model.neighbours, plan.outline.has_value());
  if (std::ranges::count(result.abilities, "vision") > 0 && !plan.sight.sees()) {
    result.unsupported_abilities = {"vision"};
  }
  return result;
}

Json Inspection::to_json() const {
  json::value need;
  if (memory) {
    need = {{"context", memory->context}, {"weights", memory->weights}, {"kv", memory->kv},
            {"state", memory->state},     {"working", memory->working}, {"total", memory->total()}};
  }
  return {to_json_text(json::object{
      {"family", family},
      {"kind", kind},
      {"format", format},
      {"parameters", or_null(parameters)},
      {"file_bytes", file_bytes},
      {"weight_types", json::object(weight_types.begin(), weight_types.end())},
      {"layers", or_null(layers)},
      {"context", or_null(context)},
      {"abilities", json::array(abilities.begin(), abilities.end())},
      {"unsupported_abilities", json::array(unsupported_abilities.begin(), unsupported_abilities.end())},
      {"device", device},
      {"device_reason", device_reason},
      {"backend", backend},
      {"memory", need},
      {"memory_budget", memory_budget},
      {"runs", runs()},
      {"problem", or_null(problem)}})};
}

}  // namespace rushlight
