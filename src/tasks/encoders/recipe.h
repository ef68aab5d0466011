#pragma once

#include <map>

#include "formats/checkpoint.h"
#include "models/encoder_input.h"

namespace rushlight {

// How a model's makers say that its input is prepared and its output finished. Most of it comes from
// sentence-transformers' files.
struct EncoderRecipe {
  std::optional<int> max_length;
  bool cuts_start = false;  // Of a text that is too long, the end is kept.
  bool lowers_case = false;
  bool has_segments = true;
  std::map<std::string, std::string> prompts;
  std::string default_prompt;  // Its text.

  Pooling pooling = Pooling::kMean;
  bool pools_prompt = true;
  std::vector<DenseLayer> dense;
  bool normalizes = false;
  std::optional<int> dimensions;

  // For a language model that reranks.
  std::optional<std::pair<Token, Token>> yes_and_no;
  std::optional<json::object> chat_variables;  // Set if its own chat template asks the question.
};

// Fails, naming it, for whatever cannot be honoured. A GGUF file's dense layers move out of `checkpoint`.
EncoderRecipe take_recipe(Checkpoint& checkpoint, ModelKind kind);

}  // namespace rushlight
