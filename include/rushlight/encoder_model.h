#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rushlight/error.h"
#include "rushlight/model_info.h"
#include "rushlight/options.h"
#include "rushlight/tokenizer.h"

namespace rushlight {

// Which class loads a model.
enum class ModelKind { kLanguageModel, kEmbedder, kReranker, kClassifier, kTagger };

// "language_model", "embedder", "reranker", "classifier" or "tagger".
std::string_view to_string(ModelKind kind);
// What a model's own files say that it is for. Downloads it if it is not cached.
ModelKind kind_of(const std::string& reference, const HubOptions& options = {});

// How a text's token vectors become one.
enum class Pooling { kMean, kFirst, kLast };

// From "mean", "first" (or "cls") or "last".
Pooling parse_pooling(const std::string& name);

// What happens to a text that is longer than the model reads.
struct LengthOptions {
  std::optional<int> max_length;  // In tokens, special ones included. Default: the model's own limit.
  bool truncate = true;           // If not set, such a text is an error.
};

// What every call reports of its inputs.
struct InputReport {
  std::vector<size_t> truncated;  // The indexes of those that were cut, ascending.
  size_t tokens = 0;              // Read, over all of them.
};

// What embedders, rerankers, classifiers and taggers have in common. Copies share one loaded model. Any
// number of threads may call it at once: their texts are run together, and no text's result depends on the
// others.
class EncoderModel {
 public:
  Tokenizer tokenizer() const;
  // What it was loaded as.
  ModelKind kind() const;
  const ModelInfo& info() const;
  // The most tokens that it reads of one text by default.
  int max_length() const;
  int threads() const;
  // The instruction set in use, such as "avx2", or "cuda".
  std::string_view backend() const;
  // "cpu" or "cuda:N", and why.
  const std::string& device() const;
  const std::string& device_reason() const;

  struct Loaded;

 protected:
  explicit EncoderModel(std::shared_ptr<Loaded> loaded) : loaded_(std::move(loaded)) {}

  std::shared_ptr<Loaded> loaded_;
};

}  // namespace rushlight
