#pragma once

#include "engine/encoder_engine.h"
#include "tasks/encoders/question.h"
#include "tasks/encoders/recipe.h"
#include "tasks/load_plan.h"

namespace rushlight {

// The quick part of loading an encoder: all that can be read and checked before the first matrix is.
struct EncoderPlan : LoadBasis {
  // What a classifier makes of its logits.
  enum class Scoring { kSoftmax, kSigmoid, kNone };

  // Checks the options that need no model.
  EncoderPlan(const LoadOptions& options, ModelKind kind);

  // Fills in the rest. It takes from `checkpoint` the tensors that are not the network's own.
  void read(Checkpoint& checkpoint, const LoadOptions& options);

  // Of an embedding, by default.
  int dimensions() const { return std::min(recipe.dimensions.value_or(outline.outputs), outline.outputs); }
  MemoryNeed memory() const;
  // Fails, saying what to try, unless the weights fit in the budget.
  void require_room() const;

  ModelKind kind;
  EncoderRecipe recipe;
  EncoderSetup setup;
  EncoderEngine::Outline outline;
  std::optional<Question> question;  // For a language model that reranks.
  std::vector<std::string> labels;
  Scoring scoring = Scoring::kSoftmax;
  int max_length = 0;  // By default.
  int context = 0;     // The most that a call may ask for.
};

}  // namespace rushlight
