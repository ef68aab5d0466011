#include "models/layers/layer.h"

namespace rushlight {

void Branch::forward(Step& step, Rows out, Rows in, Write write) const {
  const Step::Frame frame(step);
  if (before.width > 0) {
    const Rows normalized = step.scratch(in.width);
    step.ops.norm(normalized, step.fit(in), before, Write::kReplace);
    in = normalized;
  }
  if (after.width == 0) return layer->forward(step, step.fit(out), step.fit(in), write);
  const Rows result = step.scratch(out.width);
  layer->forward(step, result, step.fit(in), Write::kReplace);
  step.ops.norm(step.fit(out), step.fit(result), after, write);
}

}  // namespace rushlight
