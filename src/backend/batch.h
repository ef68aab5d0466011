#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/memory.h"
#include "rushlight/types.h"

namespace rushlight {

// A page holds the keys and values of this many consecutive positions, for a group of layers.
constexpr int kPageTokens = 64;

// Entry i covers the positions from i * kPageTokens. One that no row can see may be null.
using PageTable = std::vector<Memory>;

// The tokens of one step: any number of sequences, packed end to end with no padding.
// Prefill, decode and any mixture of them are the same thing to a model.
struct Batch {
  struct Sequence {
    int first_row = 0;
    int rows = 0;
    int first_position = 0;
    int outputs = 0;                   // How many of its last rows need logits.
    std::span<const PageTable> pages;  // One table for each group of layers.
    std::byte* state = nullptr;  // Of recurrent layers. At position 0 it counts as zero, whatever it holds.
    bool long_rope = false;      // Whether the sequence has outgrown a LongRoPE model's short factors.
  };

  std::vector<Token> tokens;
  std::vector<Sequence> sequences;

  int rows() const { return static_cast<int>(tokens.size()); }
};

}  // namespace rushlight
