#include "rushlight/perplexity.h"

#include <algorithm>
#include <bit>
#include <boost/json/serialize.hpp>
#include <cmath>
#include <map>

#include "base/error.h"

namespace rushlight {
namespace {

constexpr int kDefaultContext = 1024;

struct TokenizedText {
  std::vector<Token> opening;  // What the tokenizer puts before a text, such as BOS.
  std::vector<Token> tokens;
};

TokenizedText tokenize(const Tokenizer& tokenizer, std::string_view text, std::optional<int> max_tokens) {
  TokenizedText result = {tokenizer.encode("a"), tokenizer.encode(text, false)};
  result.opening.erase(std::ranges::search(result.opening, tokenizer.encode("a", false)).begin(),
                       result.opening.end());
  if (max_tokens && *max_tokens < std::ssize(result.tokens)) result.tokens.resize(*max_tokens);
  return result;
}

void require_same(const TokenizedText& ours, const TokenizedText& theirs) {
  if (ours.opening != theirs.opening) {
    fail("the models' tokenizers differ in what they put before a text, such as BOS");
  }
  if (ours.tokens != theirs.tokens) {
    fail("the models' tokenizers differ on this text, from token {} on",
         std::ranges::mismatch(ours.tokens, theirs.tokens).in1 - ours.tokens.begin());
  }
}

// A model's distribution over the next token.
class Prediction {
 public:
  Prediction(std::span<const float> rows, size_t row, size_t vocabulary_size)
      : logits_(rows.subspan(row * vocabulary_size, vocabulary_size)),
        top_(static_cast<Token>(std::ranges::max_element(logits_) - logits_.begin())) {
    double total = 0;
    for (const float logit : logits_) total += std::exp(logit - logits_[top_]);
    log_total_ = logits_[top_] + std::log(total);
    if (!std::isfinite(log_total_)) fail("a model's logits are not finite, so its weights may be damaged");
  }

  Token top() const { return top_; }
  double logprob(size_t token) const { return logits_[token] - log_total_; }

  // Models that share a tokenizer may pad their vocabularies to different sizes. The excess is left out.
  double divergence_from(const Prediction& truth) const {
    double sum = 0;
    for (size_t token = 0; token < std::min(logits_.size(), truth.logits_.size()); ++token) {
      sum += std::exp(static_cast<float>(truth.logprob(token))) * (truth.logprob(token) - logprob(token));
    }
    return std::max(0.0, sum);
  }

 private:
  std::span<const float> logits_;
  Token top_;
  double log_total_;
};

// The running mean and variance of tokens' negative log-probabilities.
class Surprise {
 public:
  void add(double value) {
    const double deviation = value - mean_;
    mean_ += deviation / static_cast<double>(++count_);
    squares_ += deviation * (value - mean_);
  }

  std::int64_t count() const { return count_; }
  double perplexity() const { return std::exp(mean_); }
  double standard_error() const { return perplexity() * std::sqrt(squares_ / (count_ - 1) / count_); }

 private:
  std::int64_t count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

// Counts values that are not negative by their leading bits, which bounds its size.
class Histogram {
 public:
  void add(double value) {
    ++counts_[std::bit_cast<float>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) & kLeadingBits)];
    ++total_;
  }

  // The least value that `share` of all do not exceed.
  double quantile(double share) const {
    auto bin = counts_.begin();
    for (std::int64_t seen = bin->second; seen < share * total_; seen += bin->second) ++bin;
    return bin->first;
  }

 private:
  static constexpr std::uint32_t kLeadingBits = ~0U << 13;  // Keeps ten bits of the fraction.

  std::map<float, std::int64_t> counts_;
  std::int64_t total_ = 0;
};

class Comparer {
 public:
  void add(const Prediction& ours, const Prediction& theirs, Token next) {
    surprise_.add(-theirs.logprob(next));
    const double divergence = ours.divergence_from(theirs);
    divergences_.add(divergence);
    divergence_sum_ += divergence;
    agreements_ += ours.top() == theirs.top();
  }

  Perplexity::Comparison result() const {
    return {.perplexity = surprise_.perplexity(),
            .standard_error = surprise_.standard_error(),
            .mean_kl = divergence_sum_ / surprise_.count(),
            .median_kl = divergences_.quantile(0.5),
            .p99_kl = divergences_.quantile(0.99),
            .top_token_agreement = static_cast<double>(agreements_) / surprise_.count()};
  }

 private:
  Surprise surprise_;
  Histogram divergences_;
  double divergence_sum_ = 0;
  std::int64_t agreements_ = 0;
};

}  // namespace

Perplexity perplexity(const LanguageModel& model, std::string_view text, const PerplexityOptions& options) {
  const std::optional<LanguageModel>& other = options.against;
  if (options.max_tokens && *options.max_tokens < 1) {
    fail("max_tokens must be at least 1, not {}", *options.max_tokens);
  }
  const TokenizedText tokenized = tokenize(model.tokenizer(), text, options.max_tokens);
  if (other) require_same(tokenized, tokenize(other->tokenizer(), text, options.max_tokens));
  const auto& [opening, tokens] = tokenized;

  const int shortest = std::max(2, static_cast<int>(opening.size()) + 1);
  const int longest = std::min(model.context(), other.value_or(model).context());
  const int context = options.context.value_or(std::min(kDefaultContext, longest));
  if (context < shortest || context > longest) {
    fail("context must be from {} to {} tokens, not {}", shortest, longest, context);
  }

  Surprise surprise;
  Comparer comparer;
  const std::int64_t total = std::ssize(tokens);
  if (options.progress) options.progress(0, total);
  for (std::int64_t done = 0; done < total;) {
    const std::int64_t end = std::min(total, done + context - std::ssize(opening));
    std::vector<Token> window = opening;
    window.insert(window.end(), tokens.begin() + done, tokens.begin() + end);
    const std::vector<float> logits = model.logits(window, options.poll);
    const std::vector<float> other_logits =
        other ? other->logits(window, options.poll) : std::vector<float>();
    for (size_t next = std::max<size_t>(1, opening.size()); next < window.size(); ++next) {
      if (options.poll && next % 64 == 0) options.poll();
      const Prediction prediction(logits, next - 1, model.vocabulary_size());
      surprise.add(-prediction.logprob(window[next]));
      if (other) {
        comparer.add(prediction, Prediction(other_logits, next - 1, other->vocabulary_size()), window[next]);
      }
    }
    done = end;
    if (options.progress) options.progress(done, total);
  }
  if (surprise.count() < 2) {
    fail("perplexity needs at least 2 tokens to predict, but the text gives {}", surprise.count());
  }
  return {surprise.perplexity(), surprise.standard_error(), surprise.count(), context,
          other ? std::optional(comparer.result()) : std::nullopt};
}

Json Perplexity::to_json() const {
  boost::json::object object = {{"perplexity", perplexity},
                                {"standard_error", standard_error},
                                {"tokens", tokens},
                                {"context", context},
                                {"against", nullptr}};
  if (against) {
    object["against"] = {
        {"perplexity", against->perplexity}, {"standard_error", against->standard_error},
        {"mean_kl", against->mean_kl},       {"median_kl", against->median_kl},
        {"p99_kl", against->p99_kl},         {"top_token_agreement", against->top_token_agreement}};
  }
  return {boost::json::serialize(object)};
}

}  // namespace rushlight
