#pragma once

#include <memory>

#include "models/step.h"

namespace rushlight {

// A function of the residual stream, such as attention or an MLP. Both sides are [tokens, width].
class Layer {
 public:
  virtual ~Layer() = default;
  virtual void forward(Step& step, Rows out, Rows in, Write write) const = 0;
};

// A layer and its optional norms. A model is a list of these, each added to the stream.
struct Branch {
  Norm before;
  std::unique_ptr<const Layer> layer;
  Norm after;
  Norm sum;  // Of the stream, once the branch has been added to it.

  void forward(Step& step, Rows out, Rows in, Write write) const;
};

}  // namespace rushlight
