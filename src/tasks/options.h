#pragma once

#include "rushlight/options.h"

namespace rushlight {

// `options`, with what they leave unset taken from `defaults`.
GenerationOptions with_defaults(GenerationOptions options, const GenerationOptions& defaults);

}  // namespace rushlight
