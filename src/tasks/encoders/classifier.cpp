#include "rushlight/classifier.h"

#include "tasks/encoders/loaded.h"
#include "tasks/encoders/scores.h"

namespace rushlight {

Classifier Classifier::load(const std::string& reference, const LoadOptions& options) {
  return Classifier(Loaded::load(reference, options, ModelKind::kClassifier));
}

Classifications Classifier::classify(const std::vector<std::string>& texts, const ClassifyOptions& options,
                                     const Poll& poll) const {
  using enum EncoderPlan::Scoring;
  const LengthLimit limit = loaded_->limit(options);
  const size_t top_n = checked_top_n(options.top_n);
  EncoderPlan::Scoring scoring = loaded_->scoring;
  // A softmax over one label would score every text 1.
  if (options.multi_label) scoring = *options.multi_label || labels().size() == 1 ? kSigmoid : kSoftmax;

  std::vector<std::vector<LabelScore>> results(texts.size());
  const auto deliver = [&](size_t index, size_t, std::span<float> scores) {
    const std::vector<size_t> best = best_of(scores, top_n);
    if (scoring == kSoftmax) softmax(scores);
    if (scoring == kSigmoid) std::ranges::transform(scores, scores.begin(), sigmoid);
    results[index].reserve(best.size());
    for (const size_t label : best) results[index].push_back({labels()[label], scores[label]});
  };
  InputReport report =
      loaded_->run({.count = texts.size(),
                    .bytes = [&](size_t index) { return limit.bytes_read(texts[index].size()); },
                    .prepare = [&](size_t index) { return loaded_->prepare(texts[index], limit); },
                    .deliver = deliver},
                   poll);
  return {std::move(report), std::move(results)};
}

const std::vector<std::string>& Classifier::labels() const { return loaded_->labels; }

}  // namespace rushlight
