#pragma once

#include "models/layers/loader.h"

namespace rushlight {

// Where the norm follows the sum, the stream has a few huge channels that the values and the MLP have learnt
// to ignore. In 8 bits, each would take the precision of the 31 that share its scale. So those channels are
// shrunk before a product, and the matrices' columns grown to match.
class InputBalance {
 public:
  InputBalance() = default;
  // Rewrites `parts`, if they are about to be quantized. The last says which channels matter little.
  InputBalance(Loader& loader, std::vector<Weights::Taken>& parts);

  // What to multiply by those parts, in place of `in`.
  Rows apply(Step& step, Rows in) const;

 private:
  Vector factors_;  // [width], or none.
};

}  // namespace rushlight
