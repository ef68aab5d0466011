#pragma once

#include <ctime>
#include <variant>

#include "fields.h"
#include "rushlight/classifier.h"
#include "rushlight/embedder.h"
#include "rushlight/language_model.h"
#include "rushlight/reranker.h"
#include "rushlight/tagger.h"
#include "settings.h"

namespace rushlight::server {

using Model = std::variant<LanguageModel, Embedder, Reranker, Classifier, Tagger>;

template <class Class>
constexpr ModelKind kind_of_class() {
  if (std::is_same_v<Class, LanguageModel>) return ModelKind::kLanguageModel;
  if (std::is_same_v<Class, Embedder>) return ModelKind::kEmbedder;
  if (std::is_same_v<Class, Reranker>) return ModelKind::kReranker;
  return std::is_same_v<Class, Classifier> ? ModelKind::kClassifier : ModelKind::kTagger;
}

// What is known of a model whether or not it is in memory.
struct ServedModel {
  // Downloads it if need be, and checks all that can be checked without loading it. `common` lies under its
  // own options; an encoder takes only part of that unless it is `alone`.
  ServedModel(const ModelSpec& spec, const LoadOptions& common, bool alone);

  // With `memory` bytes, out of a budget that the operator chose or did not.
  Model load(std::uint64_t memory, bool budget_was_chosen) const;
  // Whether more memory than it needs would be of use to it.
  bool grows() const { return kind == ModelKind::kLanguageModel && !options.memory; }

  std::string name;
  std::string reference;
  ModelKind kind;
  LoadOptions options;
  json::object defaults;  // For an encoder's requests.

  std::vector<std::string> abilities;
  int context = 0;
  std::uint64_t weight_bytes = 0;
  std::uint64_t needed_bytes = 0;
  std::uint64_t budget = 0;  // That of `common`, or else the default.
  std::time_t created = std::time(nullptr);
};

}  // namespace rushlight::server
