#include "rushlight/reranker.h"

#include "tasks/encoders/pairing.h"
#include "tasks/encoders/scores.h"

namespace rushlight {
namespace {

Scores logits_of(EncoderModel::Loaded& model, const std::string& query,
                 const std::vector<std::string>& documents, const RerankOptions& options, const Poll& poll) {
  const LengthLimit limit = model.limit(options);
  const PairReader read_pair = pair_with(model, query, options);
  const auto bytes = [&](size_t index) {
    const size_t whole = query.size() + documents[index].size();
    return options.best_window ? whole : limit.bytes_read(whole);
  };
  std::vector<float> logits(documents.size(), -INFINITY);
  const auto deliver = [&](size_t index, size_t, std::span<float> logit) {
    logits[index] = std::max(logits[index], logit[0]);
  };
  InputReport report = model.run({.count = documents.size(),
                                  .bytes = bytes,
                                  .prepare = [&](size_t index) { return read_pair(documents[index]); },
                                  .deliver = deliver},
                                 poll);
  return {std::move(report), std::move(logits)};
}

}  // namespace

Reranker Reranker::load(const std::string& reference, const LoadOptions& options) {
  return Reranker(Loaded::load(reference, options, ModelKind::kReranker));
}

Scores Reranker::score(const std::string& query, const std::vector<std::string>& documents,
                       const RerankOptions& options, const Poll& poll) const {
  if (options.top_n) fail("top_n applies to rank, not to score");
  Scores scores = logits_of(*loaded_, query, documents, options, poll);
  if (options.sigmoid) std::ranges::transform(scores.values, scores.values.begin(), sigmoid);
  return scores;
}

Ranking Reranker::rank(const std::string& query, const std::vector<std::string>& documents,
                       const RerankOptions& options, const Poll& poll) const {
  const size_t top_n = checked_top_n(options.top_n);
  const Scores logits = logits_of(*loaded_, query, documents, options, poll);
  Ranking ranking{logits};
  // The logits decide, since a sigmoid rounds high ones to the same score.
  for (const size_t index : best_of(logits.values, top_n)) {
    const float logit = logits.values[index];
    ranking.entries.push_back({index, options.sigmoid ? sigmoid(logit) : logit});
  }
  return ranking;
}

EncodedPair Reranker::encode(const std::string& query, const std::string& document,
                             const RerankOptions& options) const {
  EncoderInput input = std::move(pair_with(*loaded_, query, options)(document).windows[0]);
  std::vector<int> segments(input.tokens.size());
  if (input.second_segment > 0) std::fill(segments.begin() + input.second_segment, segments.end(), 1);
  return {std::move(input.tokens), std::move(segments)};
}

}  // namespace rushlight
