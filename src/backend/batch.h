#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/memory.h"
#include "rushlight/types.h"

namespace rushlight {

class PromptImages;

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
    int outputs = 0;                   // How many of its last rows are wanted after the last layer.
    std::span<const PageTable> pages;  // One table for each group of layers.
    std::byte* state = nullptr;  // Of recurrent layers. At position 0 it counts as zero, whatever it holds.
    bool long_rope = false;      // Whether the sequence has outgrown a LongRoPE model's short factors.
    const PromptImages* images = nullptr;  // If it has any. No op reads them.

    // For encoders.
    bool outputs_lead = false;  // The outputs are its first rows instead.
    int later_positions = 0;    // How many stored positions follow its last row.
    int second_segment = 0;     // The position at which segment 1 begins, unless it is 0.

    int length() const { return first_position + rows + later_positions; }
  };

  std::vector<Token> tokens;
  std::vector<Sequence> sequences;

  int rows() const { return static_cast<int>(tokens.size()); }

  // Calls `visit(sequence, row, position)` for each row in turn.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    for (const Sequence& sequence : sequences) {
      for (int index = 0; index < sequence.rows; ++index) {
        visit(sequence, sequence.first_row + index, sequence.first_position + index);
      }
    }
  }
};

}  // namespace rushlight
