#include "tasks/encoders/purpose.h"

#include <algorithm>

#include "base/error.h"
#include "formats/sentence_modules.h"
#include "hub/resolve.h"
#include "tasks/conventions.h"

namespace rushlight {
namespace {

using enum ModelKind;

constexpr int kGgufRankPooling = 4;

struct KindNames {
  std::string_view name;
  std::string_view in_words;
  std::string_view ways_to_use;
};

constexpr KindNames kNames[] = {
    {"language_model", "a language model", "LanguageModel, or the chat or complete command"},
    {"embedder", "an embedding model", "Embedder, or the embed command"},
    {"reranker", "a reranker", "Reranker, or the rerank command"},
    {"classifier", "a text classifier", "Classifier, or the classify command"},
    {"tagger", "a token classifier", "Tagger, or the ner command"}};

const KindNames& names_of(ModelKind kind) { return kNames[static_cast<int>(kind)]; }

bool is_encoder_family(const Checkpoint& checkpoint) {
  const std::string family = family_name(checkpoint);
  return family.find("bert") != family.npos || family == "mpnet" || family == "gemma-embedding";
}

bool has_module(const Checkpoint& checkpoint, std::string_view type) {
  return std::ranges::count(read_sentence_modules(checkpoint.path), type, &SentenceModule::type) > 0;
}

// Otherwise only its one output suggests that a model reads pairs.
bool is_declared_reranker(const Checkpoint& checkpoint) {
  const json::object& settings = checkpoint.settings;
  if (checkpoint.format == Format::kGguf) {
    return get_or(settings, gguf_key(checkpoint, "pooling_type"), 0) == kGgufRankPooling;
  }
  const json::object config = read_beside(checkpoint, "config_sentence_transformers.json");
  return get_or<std::string>(config, "model_type", "") == "CrossEncoder" ||
         settings.contains("sbert_ce_default_activation_function") ||
         settings.contains("sentence_transformers") ||
         (family_name(checkpoint) == "qwen3" && has_class_ending(checkpoint, "ForSequenceClassification"));
}

// For a model that gives logits for a whole text. A reranker has one, which nobody troubles to name.
ModelKind kind_by_labels(const Checkpoint& checkpoint) {
  const std::vector<std::string> labels = read_labels(checkpoint);
  if (labels.size() != 1) return kClassifier;
  return labels[0] == "LABEL_0" || is_declared_reranker(checkpoint) ? kReranker : kClassifier;
}

ModelKind kind_of_gguf(const Checkpoint& checkpoint) {
  if (is_declared_reranker(checkpoint)) return kReranker;
  if (checkpoint.tensors.contains("cls.weight") || checkpoint.tensors.contains("cls.output.weight")) {
    return kind_by_labels(checkpoint);
  }
  const bool pools = get_or(checkpoint.settings, gguf_key(checkpoint, "pooling_type"), 0) != 0;
  return pools || is_encoder_family(checkpoint) ? kEmbedder : kLanguageModel;
}

bool can_serve(const Checkpoint& checkpoint, ModelKind kind, ModelKind wanted) {
  switch (wanted) {
    case kLanguageModel:  // Some rerankers are whole language models.
      return kind == kReranker && has_class_ending(checkpoint, "ForCausalLM");
    case kEmbedder:  // Their heads are left out, as sentence-transformers does.
      return kind == kClassifier || kind == kTagger;
    case kReranker:  // As first published, Qwen3-Reranker's files are those of any Qwen3.
      return (kind == kClassifier && read_labels(checkpoint).size() == 1) ||
             (kind == kLanguageModel && family_name(checkpoint) == "qwen3");
    case kClassifier:
      return kind == kReranker && !is_declared_reranker(checkpoint) && read_labels(checkpoint).size() == 1;
    case kTagger:
      break;
  }
  return false;
}

}  // namespace

std::string family_name(const Checkpoint& checkpoint) {
  const char* key = checkpoint.format == Format::kGguf ? "general.architecture" : "model_type";
  return get_or<std::string>(checkpoint.settings, key, "");
}

std::string gguf_key(const Checkpoint& checkpoint, std::string_view setting) {
  return fmt::format("{}.{}", family_name(checkpoint), setting);
}

bool has_class_ending(const Checkpoint& checkpoint, std::string_view end) {
  const auto classes = get_or(checkpoint.settings, "architectures", std::vector<std::string>());
  return !classes.empty() && classes[0].ends_with(end);
}

std::vector<std::string> read_labels(const Checkpoint& checkpoint) {
  std::vector<std::string> labels;
  if (checkpoint.format == Format::kGguf) {
    return get_or(checkpoint.settings, gguf_key(checkpoint, "classifier.output_labels"), labels);
  }
  const json::value* names = find(checkpoint.settings, "id2label");
  if (!names) return labels;
  const json::object& by_index = as_object(*names, "id2label");
  labels.resize(by_index.size());
  for (size_t index = 0; index < labels.size(); ++index) {
    labels[index] = about("id2label", [&] { return get<std::string>(by_index, std::to_string(index)); });
  }
  return labels;
}

ModelKind kind_of(const Checkpoint& checkpoint) {
  if (checkpoint.format == Format::kGguf) return kind_of_gguf(checkpoint);
  if (has_module(checkpoint, "LogitScore")) return kReranker;
  if (has_module(checkpoint, "Pooling")) return is_declared_reranker(checkpoint) ? kReranker : kEmbedder;
  if (has_class_ending(checkpoint, "ForTokenClassification")) return kTagger;
  if (has_class_ending(checkpoint, "ForSequenceClassification")) return kind_by_labels(checkpoint);
  const json::value* both_ways = find(checkpoint.settings, "use_bidirectional_attention");
  return is_encoder_family(checkpoint) || (both_ways && *both_ways == true) ? kEmbedder : kLanguageModel;
}

void require_kind(const Checkpoint& checkpoint, ModelKind wanted) {
  const ModelKind kind = kind_of(checkpoint);
  if (kind == wanted || can_serve(checkpoint, kind, wanted)) return;
  fail("this {} model is {}, not {}; use {}", family_name(checkpoint), names_of(kind).in_words,
       names_of(wanted).in_words, names_of(kind).ways_to_use);
}

std::string_view to_string(ModelKind kind) { return names_of(kind).name; }

ModelKind kind_of(const std::string& reference, const HubOptions& options) {
  return kind_of(survey_checkpoint(resolve(reference, Need::kModel, options)));
}

}  // namespace rushlight
