#pragma once

#include <vector>

#include "backend/batch.h"
#include "backend/operands.h"
#include "models/cache_shape.h"

namespace rushlight {

// What a model remembers of one sequence's first `length` tokens. Copies share their memory, which is
// safe for pages since a position, once computed, is never written differently.
struct SequenceCache {
  int length = 0;
  std::vector<PageTable> pages;  // By group.
  Memory state;
};

// The first page that a token at `position` reads.
inline int first_visible_page(const CacheShape::Group& group, int position) {
  return Attention{.window = group.window}.first_visible(position) / kPageTokens;
}

}  // namespace rushlight
