#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "rushlight/language_model.h"

namespace rushlight {

struct PerplexityOptions {
  std::optional<LanguageModel> against;  // The model to measure from, such as the unquantized one.
  std::optional<int> context;     // Tokens in a window. Default: 1,024, or a model's context if smaller.
  std::optional<int> max_tokens;  // Use only so many of the text's first tokens.
  // Called before the first window and after each, with counts of the text's tokens.
  std::function<void(std::int64_t done, std::int64_t total)> progress;
  Poll poll;
};

struct Perplexity {
  // Divergences are the model's from the other's, in nats. The two quantiles are right to 0.1%.
  struct Comparison {
    double perplexity = 0;  // The other model's.
    double standard_error = 0;
    double mean_kl = 0;
    double median_kl = 0;
    double p99_kl = 0;
    double top_token_agreement = 0;  // From 0 to 1.
  };

  double perplexity = 0;
  double standard_error = 0;
  std::int64_t tokens = 0;  // Those that were predicted: all but each window's first.
  int context = 0;
  std::optional<Comparison> against;

  Json to_json() const;
};

// How well `model` predicts `text`, which is cut into windows that do not overlap. Each starts with BOS if
// the tokenizer adds one. Only one window's logits are held at a time.
Perplexity perplexity(const LanguageModel& model, std::string_view text,
                      const PerplexityOptions& options = {});

}  // namespace rushlight
