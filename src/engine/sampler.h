#pragma once

#include <cstdint>
#include <map>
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
  float presence_penalty = 0;
  float frequency_penalty = 0;
  std::map<Token, float> logit_bias;
  std::uint64_t seed = 0;
};

// Chooses one reply's tokens. The order is that of transformers: bias, penalties, temperature, top-k,
// top-p, min-p. The random numbers are a hash of the seed, the position and the token, so a choice
// depends on nothing but those and the logits.
class Sampler {
 public:
  Sampler(Sampling sampling, std::span<const Token> prompt);

  Token choose(std::span<const float> logits);

 private:
  Token draw(std::span<const float> logits, float peak) const;

  Sampling sampling_;
  std::unordered_map<Token, int> uses_;  // In the reply; a token of the prompt alone has 0.
  std::uint64_t position_ = 0;
};

// The log-probability of `chosen` under plain `logits`, with the `alternatives` likeliest tokens.
TokenLogprob measure_logprob(std::span<const float> logits, Token chosen, int alternatives);

// The `count` tokens with the highest logits, best first; ties go to the lower id.
std::vector<Token> likeliest(std::span<const float> logits, int count);

}  // namespace rushlight
