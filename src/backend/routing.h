#pragma once

#include <span>

#include "backend/operands.h"

namespace rushlight {

struct Choice {
  int expert;
  float weight;
};

// Writes one token's `routing.chosen` experts, best first. Ties go to the lower index.
void route(std::span<const float> logits, const Routing& routing, Choice* choices);

}  // namespace rushlight
