#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "rushlight/reply.h"

namespace rushlight {

struct Sampling {
  float temperature = 1;
  int top_k = 0;
  float top_p = 1;
  float min_p = 0;
  float repetition_penalty = 1;
  std::optional<int> repetition_window;
  float presence_penalty = 0;
  float frequency_penalty = 0;
  std::map<Token, float> logit_bias;
  std::uint64_t seed = 0;
};

// Which tokens may come next.
class TokenFilter {
 public:
  virtual bool allows(Token token) const = 0;
  // Token i is bit i % 32 of word i / 32.
  virtual void fill_mask(std::span<std::uint32_t> mask) const = 0;

 protected:
  ~TokenFilter() = default;
};

// Chooses one reply's tokens. The order is that of transformers: bias, penalties, temperature, top-k,
// top-p, min-p. The random numbers are a hash of the seed, the position and the token, so a choice
// depends on nothing but those and the logits.
class Sampler {
 public:
  Sampler(Sampling sampling, std::span<const Token> prompt);

  // A token that the filter refuses is struck out, and the draw is repeated. Models mostly keep to the rules,
  // so the mask is needed only after a few of those.
  Token propose(std::span<const float> logits, const TokenFilter* filter = nullptr) const;
  // The reply's next token, whoever chose it.
  void record(Token token);

 private:
  void adjust(std::vector<float>& logits) const;
  Token draw(std::span<const float> logits) const;
  void note_recent(Token token);

  Sampling sampling_;
  std::deque<Token> recent_;                      // What the repetition penalty sees, if it has a window,
  std::unordered_map<Token, int> recent_counts_;  // and how often each is there.
  std::unordered_map<Token, int> uses_;           // In the reply.
  std::uint64_t position_ = 0;
};

// The log-probability of `chosen` under plain `logits`, with the `alternatives` likeliest tokens.
TokenLogprob measure_logprob(std::span<const float> logits, Token chosen, int alternatives);

// The `count` tokens with the highest logits, best first; ties go to the lower id.
std::vector<Token> likeliest(std::span<const float> logits, int count);

}  // namespace rushlight
