#include "engine/sampler.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/error.h"
#include "base/hash.h"

namespace rushlight {
namespace {

// Reductions keep this many running results, which lets the compiler vectorize them in a fixed order.
constexpr size_t kChains = 16;
constexpr int kDrawsBeforeMask = 3;

struct Candidate {
  Token token;
  float weight;  // Probability, as a share of the likeliest token's.
};

template <class Combine>
float reduce(std::span<const float> values, float start, const Combine& combine) {
  float results[kChains];
  std::ranges::fill(results, start);
  for (; values.size() >= kChains; values = values.subspan(kChains)) {
    for (size_t chain = 0; chain < kChains; ++chain) results[chain] = combine(results[chain], values[chain]);
  }
  return std::accumulate(values.begin(), values.end(),
                         std::accumulate(results, results + kChains, start, combine), combine);
}

float peak_of(std::span<const float> logits) {
  return reduce(logits, -INFINITY, [](float peak, float logit) { return peak > logit ? peak : logit; });
}

// weights[i] = e^((logits[i] - peak) / temperature), to 3e-7; it returns their sum. Unlike exp, it
// vectorizes.
float exponentiate(std::span<const float> logits, float peak, float temperature,
                   std::vector<float>& weights) {
  weights.resize(logits.size());
  const float to_exponent = std::numbers::log2e_v<float> / temperature;
  for (size_t token = 0; token < logits.size(); ++token) {
    const float exponent = std::max((logits[token] - peak) * to_exponent, -127.0F);
    const float shifted = exponent + 0x1.8p23F;
    const float x = exponent - (shifted - 0x1.8p23F);
    const float power =
        1 + x * (0.693146967F +
                 x * (0.240221197F + x * (0.0555071327F + x * (0.00967554133F + x * 0.0013276472F))));
    weights[token] = power * std::bit_cast<float>((std::bit_cast<std::uint32_t>(shifted) + 127) << 23);
  }
  return reduce(weights, 0, std::plus());
}

// Keeps the fewest of the heaviest candidates whose weights reach `mass`, in linear time.
void keep_mass(std::vector<Candidate>& candidates, double mass) {
  const auto heavier = [](Candidate a, Candidate b) {
    return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
  };
  auto first = candidates.begin();
  auto last = candidates.end();
  while (last - first > 1) {
    const auto middle = first + (last - first) / 2;
    std::nth_element(first, middle, last, heavier);
    const double front =
        std::accumulate(first, middle, 0.0, [](double sum, Candidate next) { return sum + next.weight; });
    if (front >= mass) {
      last = middle;
    } else {
      mass -= front;
      first = middle;
    }
  }
  candidates.erase(last, candidates.end());
}

// Each candidate draws an exponential waiting time at the rate of its weight, and the earliest wins.
Token race(const std::vector<Candidate>& candidates, std::uint64_t stream) {
  Token winner = candidates.front().token;
  double earliest = INFINITY;
  for (const auto [token, weight] : candidates) {
    const double uniform = (static_cast<double>(mix_bits(stream + token) >> 12) + 0.5) * 0x1p-52;
    if (uniform >= earliest * weight) continue;  // The time is never below uniform / weight.
    if (const double time = -std::log1p(-uniform) / weight; time < earliest) {
      std::tie(winner, earliest) = std::pair(token, time);
    }
  }
  return winner;
}

}  // namespace

Sampler::Sampler(Sampling sampling, std::span<const Token> prompt) : sampling_(std::move(sampling)) {
  for (const Token token : prompt) note_recent(token);
}

void Sampler::note_recent(Token token) {
  if (sampling_.repetition_penalty == 1) return;
  ++recent_counts_[token];
  if (!sampling_.repetition_window) return;
  recent_.push_back(token);
  if (std::ssize(recent_) <= *sampling_.repetition_window) return;
  if (--recent_counts_[recent_.front()] == 0) recent_counts_.erase(recent_.front());
  recent_.pop_front();
}

void Sampler::record(Token token) {
  note_recent(token);
  if (sampling_.presence_penalty != 0 || sampling_.frequency_penalty != 0) ++uses_[token];
  ++position_;
}

void Sampler::adjust(std::vector<float>& logits) const {
  for (const auto& [token, bias] : sampling_.logit_bias) logits[token] += bias;
  for (const auto& entry : recent_counts_) {
    float& logit = logits[entry.first];
    logit = logit > 0 ? logit / sampling_.repetition_penalty : logit * sampling_.repetition_penalty;
  }
  for (const auto& [token, uses] : uses_) {
    logits[token] -= sampling_.presence_penalty + sampling_.frequency_penalty * static_cast<float>(uses);
  }
}

Token Sampler::propose(std::span<const float> logits, const TokenFilter* filter) const {
  if (!std::isfinite(reduce(logits, 0, std::plus()))) {
    fail("the model's logits are not finite; its weights may be damaged");
  }
  thread_local std::vector<float> adjusted;
  const auto make_own = [&] {
    if (logits.data() != adjusted.data()) adjusted.assign(logits.begin(), logits.end());
    logits = adjusted;
  };
  if (!recent_counts_.empty() || !uses_.empty() || !sampling_.logit_bias.empty()) {
    make_own();
    adjust(adjusted);
  }
  for (int draws = 1;; ++draws) {
    const Token token = draw(logits);
    if (!filter || filter->allows(token)) return token;
    make_own();
    adjusted[token] = -INFINITY;
    if (draws != kDrawsBeforeMask) continue;
    std::vector<std::uint32_t> mask((adjusted.size() + 31) / 32);
    filter->fill_mask(mask);
    for (size_t at = 0; at < adjusted.size(); ++at) {
      adjusted[at] = mask[at / 32] >> at % 32 & 1 ? adjusted[at] : -INFINITY;
    }
  }
}

Token Sampler::draw(std::span<const float> logits) const {
  const float peak = peak_of(logits);
  if (!std::isfinite(peak)) {
    fail("logit_bias, the penalties and any constraint leave no token with a finite logit");
  }
  if (sampling_.temperature < 1e-6F)
    return static_cast<Token>(std::ranges::find(logits, peak) - logits.begin());

  thread_local std::vector<float> weights;
  thread_local std::vector<Candidate> candidates;
  candidates.clear();
  double total = exponentiate(logits, peak, sampling_.temperature, weights);
  if (sampling_.top_k > 0) {
    total = 0;
    for (const Token token : likeliest(logits, sampling_.top_k)) {
      total += weights[token];
      if (weights[token] >= sampling_.min_p) candidates.push_back({token, weights[token]});
    }
  } else {
    // All tokens lighter than this weigh less together than what top-p leaves out.
    const auto negligible =
        static_cast<float>((1 - sampling_.top_p) * total / static_cast<double>(logits.size()));
    const float floor = std::max(sampling_.min_p, std::min(negligible, 1.0F));
    for (Token token = 0; const float weight : weights) {
      if (weight >= floor) candidates.push_back({token, weight});
      ++token;
    }
  }
  if (sampling_.top_p < 1) keep_mass(candidates, sampling_.top_p * total);
  return race(candidates, mix_bits(mix_bits(sampling_.seed) + position_));
}

TokenLogprob measure_logprob(std::span<const float> logits, Token chosen, int alternatives) {
  thread_local std::vector<float> weights;
  const float peak = peak_of(logits);
  const float log_total = std::log(exponentiate(logits, peak, 1, weights));
  const auto of = [&](Token token) { return TokenLogprob{token, logits[token] - peak - log_total}; };
  TokenLogprob result = of(chosen);
  for (const Token token : likeliest(logits, alternatives)) result.top.push_back(of(token));
  return result;
}

std::vector<Token> likeliest(std::span<const float> logits, int count) {
  const auto better = [&](Token a, Token b) {
    return logits[a] != logits[b] ? logits[a] > logits[b] : a < b;
  };
  std::vector<Token> best(std::min<size_t>(count, logits.size()));  // A heap with the worst in front.
  if (best.empty()) return best;
  std::iota(best.begin(), best.end(), 0);
  std::ranges::make_heap(best, better);
  float worst = logits[best.front()];
  for (auto token = static_cast<Token>(best.size()); token < std::ssize(logits); ++token) {
    if (!(logits[token] > worst)) continue;
    std::ranges::pop_heap(best, better);
    best.back() = token;
    std::ranges::push_heap(best, better);
    worst = logits[best.front()];
  }
  std::ranges::sort_heap(best, better);
  return best;
}

}  // namespace rushlight
