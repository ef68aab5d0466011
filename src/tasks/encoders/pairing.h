#pragma once

#include <functional>

#include "rushlight/reranker.h"
#include "tasks/encoders/loaded.h"

namespace rushlight {

// Sets a document beside one query, as a reranker reads them. Several threads may call it at once.
using PairReader = std::function<Prepared(const std::string& document)>;

// The result borrows `model` and `options`.
PairReader pair_with(const EncoderModel::Loaded& model, const std::string& query,
                     const RerankOptions& options);

}  // namespace rushlight
