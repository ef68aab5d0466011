#include "models/layers/layer.h"

namespace rushlight {

void Branch::forward(Step& step, Rows out, Rows in, Write write) const {
  const Step::Frame frame(step);
  in = step.normalized(in, before);
  if (after.width == 0) {
    layer->forward(step, step.fit(out), in, write);
  } else {
    const Rows result = step.scratch(out.width);
    layer->forward(step, result, in, Write::kReplace);
    step.ops.norm(step.fit(out), step.fit(result), after, write);
  }
  if (sum.width > 0) step.ops.norm(step.fit(out), step.fit(out), sum, Write::kReplace);
}

}  // namespace rushlight
