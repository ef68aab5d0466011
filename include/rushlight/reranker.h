#pragma once

#include "rushlight/encoder_model.h"

namespace rushlight {

struct RerankOptions : LengthOptions {
  bool sigmoid = false;      // Scores from 0 to 1, in place of logits.
  bool best_window = false;  // Scores a long document by the best of its overlapping windows, not its start.
  std::optional<int> top_n;  // For `rank`.
  std::optional<std::string> instruction;  // For a model that is asked a yes-or-no question.
  // Feeds a BERT model's classifier with this pooling, in place of the pooler that it was trained with.
  std::optional<Pooling> pooling;

  // From an object with the names of the fields. Any other name is an error.
  static RerankOptions from_json(const Json& object);
};

struct Scores : InputReport {
  std::vector<float> values;  // In input order.
};

struct Ranking : InputReport {
  struct Entry {
    size_t index = 0;
    float score = 0;
  };
  std::vector<Entry> entries;  // Best first, and ties in input order.
};

// A query and a document as the model reads them.
struct EncodedPair {
  std::vector<Token> token_ids;
  std::vector<int> segments;
};

// Scores how well documents answer a query.
class Reranker : public EncoderModel {
 public:
  static Reranker load(const std::string& reference, const LoadOptions& options = {});

  Scores score(const std::string& query, const std::vector<std::string>& documents,
               const RerankOptions& options = {}, const Poll& poll = {}) const;
  Ranking rank(const std::string& query, const std::vector<std::string>& documents,
               const RerankOptions& options = {}, const Poll& poll = {}) const;
  EncodedPair encode(const std::string& query, const std::string& document,
                     const RerankOptions& options = {}) const;

 private:
  using EncoderModel::EncoderModel;
};

}  // namespace rushlight
