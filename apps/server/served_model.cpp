#include "served_model.h"

#include <fmt/core.h>

#include <algorithm>

#include "rushlight/inspect.h"
#include "schema.h"

namespace rushlight::server {
namespace {

ModelKind parse_kind(const std::string& name) {
  using enum ModelKind;
  for (const ModelKind kind : {kLanguageModel, kEmbedder, kReranker, kClassifier, kTagger}) {
    if (to_string(kind) == name) return kind;
  }
  refuse_field(
      "kind",
      fmt::format("must be language_model, embedder, reranker, classifier or tagger, not \"{}\"", name));
}

LoadOptions for_any_encoder(const LoadOptions& options) {
  return {.device = options.device,
          .threads = options.threads,
          .quantize = options.quantize == Quantize::kQ8 ? Quantize::kQ8 : Quantize::kNone,
          .progress = options.progress};
}

}  // namespace

ServedModel::ServedModel(const ModelSpec& spec, const LoadOptions& common, bool alone)
    : name(spec.name), reference(spec.reference) {
  if (name.empty() || valid_utf8(name) != name ||
      std::ranges::any_of(name, [](unsigned char letter) { return letter < ' '; })) {
    throw Error("a model's name must be printable text, and not empty");
  }
  json::object given = parse_object(spec.options.text, "the options");
  const HubOptions hub{get_or(given, "revision", common.revision), common.progress};
  locate(reference, hub);
  kind = find(given, "kind") ? parse_kind(get<std::string>(given, "kind")) : kind_of(reference, hub);
  given.erase("kind");
  if (kind != ModelKind::kLanguageModel) {
    defaults = take_fields(given, to_string(kind));
    check_schema(defaults, schema_named(to_string(kind)));
  }
  options = alone || kind == ModelKind::kLanguageModel ? common : for_any_encoder(common);
  options.memory.reset();
  options.update(to_text(given));

  LoadOptions within_budget = options;
  within_budget.memory = common.memory;
  const Inspection found = inspect(reference, within_budget);
  if (found.problem) throw Error(*found.problem);
  options.progress = nullptr;
  std::ranges::copy_if(found.abilities, std::back_inserter(abilities), [&](const std::string& ability) {
    return found.kind == to_string(kind) && std::ranges::count(found.unsupported_abilities, ability) == 0;
  });
  const MemoryNeed& need = found.memory.value();
  const bool generates = kind == ModelKind::kLanguageModel;
  context = generates ? options.context.value_or(found.context.value_or(0)) : need.context;
  weight_bytes = need.weights;
  needed_bytes = options.memory.value_or(generates ? need.budgeted() : need.weights);
  budget = found.memory_budget;
  if (needed_bytes > budget) {
    throw Error(fmt::format("its memory is {}, but the budget for all models is {}",
                            format_bytes(needed_bytes), format_bytes(budget)));
  }
}

Model ServedModel::load(std::uint64_t memory, bool budget_was_chosen) const {
  LoadOptions limited = options;
  limited.memory = memory;
  // As in the library, a budget that nobody chose is mostly left to the rest of the machine.
  if (grows() && !budget_was_chosen && !options.prefix_memory)
    limited.prefix_memory = (memory - weight_bytes) / 4;
  switch (kind) {
    case ModelKind::kEmbedder:
      return Embedder::load(reference, limited);
    case ModelKind::kReranker:
      return Reranker::load(reference, limited);
    case ModelKind::kClassifier:
      return Classifier::load(reference, limited);
    case ModelKind::kTagger:
      return Tagger::load(reference, limited);
    case ModelKind::kLanguageModel:
      break;
  }
  return LanguageModel::load(reference, limited);
}

}  // namespace rushlight::server
