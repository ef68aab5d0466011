#pragma once

#include <array>
#include <vector>

#include "models/settings.h"

namespace rushlight {

// A time, a line and a column. For text, each is its position.
using Place = std::array<int, 3>;

// Every kind of rope scaling comes down to a frequency for each pair of values, and a magnitude.
struct Rope {
  std::vector<float> frequencies;  // Radians per position.
  std::vector<int> axes;           // Which part of a Place each pair turns with. If it is empty, the first.
  float magnitude = 1;
  float score_gain = 1;  // What YaRN asks of whole scores, where only part of each head is rotated.
  // LongRoPE's frequencies for all positions of a sequence that is longer than `short_length`.
  std::vector<float> long_frequencies;
  int short_length = 0;

  int size() const { return 2 * static_cast<int>(frequencies.size()); }
  // The cosine of each pair, then the sine of each, times the magnitude.
  void angles(const Place& place, bool long_sequence, float* out) const;
  bool operator==(const Rope&) const = default;
};

// From one layer's settings. It is empty if the layer has no rope.
Rope read_rope(const Settings& settings, int head_size);

}  // namespace rushlight
