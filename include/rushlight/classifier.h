#pragma once

#include "rushlight/encoder_model.h"

namespace rushlight {

struct ClassifyOptions : LengthOptions {
  // Whether each label is scored alone, by a sigmoid, rather than by a softmax. Default: the model's own way.
  std::optional<bool> multi_label;
  std::optional<int> top_n;

  // From an object with the names of the fields. Any other name is an error.
  static ClassifyOptions from_json(const Json& object);
};

struct LabelScore {
  std::string label;
  float score = 0;
};

struct Classifications : InputReport {
  std::vector<std::vector<LabelScore>> labels;  // For each text, best first.
};

class Classifier : public EncoderModel {
 public:
  static Classifier load(const std::string& reference, const LoadOptions& options = {});

  Classifications classify(const std::vector<std::string>& texts, const ClassifyOptions& options = {},
                           const Poll& poll = {}) const;
  const std::vector<std::string>& labels() const;

 private:
  using EncoderModel::EncoderModel;
};

}  // namespace rushlight
