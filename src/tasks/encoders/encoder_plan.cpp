#include "tasks/encoders/encoder_plan.h"

#include "base/error.h"
#include "base/utf8.h"
#include "hub/resolve.h"
#include "models/family.h"
#include "tasks/encoders/purpose.h"

namespace rushlight {
namespace {

using enum ModelKind;

void refuse_generation(const LoadOptions& options) {
  const auto refuse = [](const char* name, bool given) {
    if (given) fail("the option {} applies only to language models", name);
  };
  refuse("quantize=q4", options.quantize == Quantize::kQ4);
  refuse("kv_type", options.kv_type != KvType::kDefault);
  refuse("chat_template", !options.chat_template.empty());
  refuse("prefix_cache", !options.prefix_cache);
  refuse("prefix_memory", options.prefix_memory.has_value());
  refuse("draft", !options.draft);
  GenerationOptions::for_each([&](const char* name, auto member, const char*) {
    refuse(name, (options.defaults.*member).has_value());
  });
}

std::shared_ptr<const TokenPipeline> lowering_tokenizer(const std::filesystem::path& path) {
  return about(path.string(), [&] {
    tokenization::Blueprint blueprint = tokenization::blueprint_from_files(path);
    json::value& normalizer = blueprint.description["normalizer"];
    json::array steps(1, json::object{{"type", "Lowercase"}});
    if (!normalizer.is_null()) steps.push_back(normalizer);
    normalizer = json::object{{"type", "Sequence"}, {"normalizers", std::move(steps)}};
    return std::make_shared<const TokenPipeline>(std::move(blueprint));
  });
}

std::pair<Token, Token> find_yes_and_no(const TokenPipeline& tokenizer) {
  const std::optional<Token> yes = tokenizer.find("yes");
  const std::optional<Token> no = tokenizer.find("no");
  if (!yes || !no) fail(R"(a language model needs the tokens "yes" and "no" to rerank)");
  return {*yes, *no};
}

std::vector<std::string> labels_for(const Checkpoint& checkpoint, int outputs) {
  std::vector<std::string> labels = read_labels(checkpoint);
  if (labels.empty()) {
    for (int index = 0; index < outputs; ++index) labels.push_back(fmt::format("LABEL_{}", index));
  }
  if (std::ssize(labels) != outputs) fail("the model names {} labels for {} outputs", labels.size(), outputs);
  for (const std::string& label : labels) require_utf8(label, "a label");
  return labels;
}

EncoderPlan::Scoring scoring_of(const Checkpoint& checkpoint, int outputs) {
  const auto problem = get_or<std::string>(checkpoint.settings, "problem_type", "");
  if (problem == "regression") return EncoderPlan::Scoring::kNone;
  return problem == "multi_label_classification" || outputs == 1 ? EncoderPlan::Scoring::kSigmoid
                                                                 : EncoderPlan::Scoring::kSoftmax;
}

}  // namespace

EncoderPlan::EncoderPlan(const LoadOptions& options, ModelKind kind) : LoadBasis(options), kind(kind) {
  refuse_generation(options);
  setup.head = kind == kEmbedder ? EncoderHead::kNone
               : kind == kTagger ? EncoderHead::kToken
                                 : EncoderHead::kSequence;
  setup.quantize = options.quantize;
}

void EncoderPlan::read(Checkpoint& checkpoint, const LoadOptions& options) {
  require_kind(checkpoint, kind);
  family_of(checkpoint);  // An unknown architecture says more than any fault of the other files.
  recipe = take_recipe(checkpoint, kind);
  setup.dense = std::move(recipe.dense);
  const bool asks = kind == kReranker && (recipe.yes_and_no || family_name(checkpoint) == "qwen3");
  if (asks) {
    question.emplace(checkpoint, recipe.chat_variables);
    // The tokenizer may have to name these, and is checked against the outline. Any two serve for that.
    if (!has_class_ending(checkpoint, "ForSequenceClassification")) setup.yes_and_no = {0, 0};
  } else if (recipe.chat_variables) {
    fail("modality_config.message is supported only for a language model that reranks");
  }
  do {
    outline = EncoderEngine::outline(checkpoint, *backend, setup);
  } while (leaves_gpu_for(outline.info.weight_bytes, options));

  const ModelInfo& info = outline.info;
  if (recipe.lowers_case) {
    tokenizer =
        lowering_tokenizer(tokenizer ? resolve(options.tokenizer, Need::kTokenizer) : checkpoint.path);
  }
  if (!tokenizer || !options.tokenizer.empty()) settle_tokenizer(checkpoint, info.vocabulary_size);
  if (setup.yes_and_no) {
    setup.yes_and_no = recipe.yes_and_no ? *recipe.yes_and_no : find_yes_and_no(*tokenizer);
    for (const Token token : {setup.yes_and_no->first, setup.yes_and_no->second}) require_token(token, info);
  }

  context = options.context.value_or(info.context);
  if (context > info.context) {
    fail("context must be at most this model's {} tokens, not {}", info.context, context);
  }
  max_length = std::min(options.context ? context : recipe.max_length.value_or(context), context);

  if (kind == kReranker && outline.outputs != 1) {
    fail("a reranker must give one logit, but this model gives {}; use Classifier", outline.outputs);
  }
  if (kind == kClassifier || kind == kTagger) {
    labels = labels_for(checkpoint, outline.outputs);
    scoring = scoring_of(checkpoint, outline.outputs);
  }
}

MemoryNeed EncoderPlan::memory() const {
  constexpr int kStepTokens = 1024;
  constexpr int kRowsPerToken = 12;  // Of the model's width, as for a decoder.
  return {.context = max_length,
          .weights = outline.info.weight_bytes,
          .working = sizeof(float) * kRowsPerToken * outline.width * std::max(max_length, kStepTokens)};
}

void EncoderPlan::require_room() const {
  if (outline.info.weight_bytes <= budget) return;
  fail("the model needs {} for its weights, but the memory budget is {}; try {}a larger memory option",
       format_bytes(outline.info.weight_bytes), format_bytes(budget),
       setup.quantize == Quantize::kNone ? "quantize=q8, or " : "");
}

}  // namespace rushlight
