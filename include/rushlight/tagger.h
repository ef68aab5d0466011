#pragma once

#include "rushlight/encoder_model.h"
#include "rushlight/entity.h"

namespace rushlight {

struct TagOptions {
  float threshold = 0;                  // A word whose best label is less likely than this is in no entity.
  std::vector<Recognizer> recognizers;  // Their entities are merged with the model's.
};

struct TaggedToken {
  Token token_id = 0;
  CharacterSpan span;                // Empty for a special token.
  int label = 0;                     // The likeliest, as an index into `labels()`.
  std::vector<float> probabilities;  // For each label.
};

// Finds named entities in text of any length.
class Tagger : public EncoderModel {
 public:
  static Tagger load(const std::string& reference, const LoadOptions& options = {});

  // Whole words, in text order.
  std::vector<Entity> entities(const std::string& text, const TagOptions& options = {},
                               const Poll& poll = {}) const;
  std::vector<std::vector<Entity>> entities_batch(const std::vector<std::string>& texts,
                                                  const TagOptions& options = {},
                                                  const Poll& poll = {}) const;
  // Every token, with the special ones at the start and the end.
  std::vector<TaggedToken> tokens(const std::string& text, const Poll& poll = {}) const;

  // As the model names them, such as "B-PER".
  const std::vector<std::string>& labels() const;

 private:
  using EncoderModel::EncoderModel;
};

}  // namespace rushlight
