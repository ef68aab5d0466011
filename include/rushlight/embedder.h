#pragma once

#include <map>
#include <span>

#include "rushlight/encoder_model.h"

namespace rushlight {

// What is left unset is as the model's own files say, and as sentence-transformers does it.
struct EmbedOptions : LengthOptions {
  std::optional<std::string> prompt_name;  // "query", "document", or another of the model's prompts.
  std::optional<std::string> prompt;       // Or any text to put before each input.
  std::optional<int> dimensions;           // Keeps the leading values, before normalizing.
  std::optional<bool> normalize;
  std::optional<Pooling> pooling;
  bool project = true;  // If not set, the pooled vector skips the model's Dense layers and its shortening.

  // From an object with the names of the fields. Any other name is an error.
  static EmbedOptions from_json(const Json& object);
};

// Vectors, row-major.
struct Embeddings : InputReport {
  std::vector<float> values;
  int dimensions = 0;

  size_t size() const { return values.size() / dimensions; }
  std::span<const float> operator[](size_t row) const {
    return std::span(values).subspan(row * dimensions, dimensions);
  }
};

//   auto vectors = Embedder::load("sentence-transformers/all-MiniLM-L6-v2").embed({"first text", "second"});
class Embedder : public EncoderModel {
 public:
  static Embedder load(const std::string& reference, const LoadOptions& options = {});

  // A row for each text.
  Embeddings embed(const std::vector<std::string>& texts, const EmbedOptions& options = {},
                   const Poll& poll = {}) const;
  // The same for texts that are already tokenized, special tokens included.
  Embeddings embed_ids(const std::vector<std::vector<Token>>& texts, const EmbedOptions& options = {},
                       const Poll& poll = {}) const;
  // A row for each token of one text, special ones included: not pooled, projected or normalized.
  Embeddings embed_tokens(const std::string& text, const EmbedOptions& options = {},
                          const Poll& poll = {}) const;

  int dimensions() const;
  const std::map<std::string, std::string>& prompts() const;

 private:
  using EncoderModel::EncoderModel;
};

}  // namespace rushlight
