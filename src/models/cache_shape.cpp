#include "models/cache_shape.h"

#include <algorithm>

#include "backend/batch.h"
#include "backend/operands.h"
#include "base/arithmetic.h"

namespace rushlight {

size_t CacheShape::bytes_for(int length, int step_rows) const {
  size_t bytes = state_bytes;
  for (const Group& group : groups) {
    const int held = group.window > 0 ? std::min(length, group.window + step_rows + kPageTokens) : length;
    bytes += group.page_bytes * divide_up(held, kPageTokens);
  }
  return bytes;
}

}  // namespace rushlight
