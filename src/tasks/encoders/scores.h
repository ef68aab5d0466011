#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "base/error.h"

// From logits to what callers see.
namespace rushlight {

inline float sigmoid(float logit) { return 1 / (1 + std::exp(-logit)); }

inline void softmax(std::span<float> logits) {
  const float highest = std::ranges::max(logits);
  float sum = 0;
  for (float& logit : logits) sum += logit = std::exp(logit - highest);
  for (float& logit : logits) logit /= sum;
}

// How many results to keep.
inline size_t checked_top_n(std::optional<int> top_n) {
  if (top_n && *top_n < 1) fail("top_n must be at least 1, not {}", *top_n);
  return top_n ? *top_n : SIZE_MAX;
}

// The indexes of the best `count` scores: best first, and ties in their own order.
inline std::vector<size_t> best_of(std::span<const float> scores, size_t count) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return scores[index]; });
  order.resize(std::min(order.size(), count));
  return order;
}

}  // namespace rushlight
