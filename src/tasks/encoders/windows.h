#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "rushlight/types.h"

namespace rushlight {

// A part of a long text that a model reads at once, counted in tokens.
struct Window {
  size_t begin = 0;
  size_t end = 0;
  // The tokens that lie further from an edge here than in a neighbour. Each token is in one such part.
  size_t own_begin = 0;
  size_t own_end = 0;

  std::span<const Token> of(std::span<const Token> ids) const { return ids.subspan(begin, end - begin); }
};

// At least one. All are full, and neighbours share a quarter of their tokens or more.
inline std::vector<Window> windows_over(size_t tokens, size_t size) {
  std::vector<Window> windows = {{0, std::min(tokens, size), 0, tokens}};
  while (windows.back().end < tokens) {
    const size_t begin = std::min(windows.back().end - size / 4, tokens - size);
    const size_t border = windows.back().own_end = (begin + windows.back().end) / 2;
    windows.push_back({begin, begin + size, border, tokens});
  }
  return windows;
}

}  // namespace rushlight
