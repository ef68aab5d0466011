#pragma once

#include <span>
#include <vector>

#include "models/settings.h"

namespace rushlight {

// Every kind of rope scaling comes down to a frequency for each pair of values, and a magnitude.
struct Rope {
  std::vector<float> frequencies;  // Radians per position.
  float magnitude = 1;

  int size() const { return 2 * static_cast<int>(frequencies.size()); }
  // The cosine of each pair, then the sine of each, times the magnitude.
  void angles(int position, float* out) const;
  bool operator==(const Rope&) const = default;
};

// `divisors`, if there are any, slow each frequency: that is how GGUF stores Llama 3's scaling.
Rope read_rope(const Settings& settings, int head_size, std::span<const float> divisors);

}  // namespace rushlight
