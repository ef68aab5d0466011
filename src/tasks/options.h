#pragma once

#include "rushlight/options.h"

namespace rushlight {

// `options`, with what they leave unset taken from `defaults`. One constraint replaces another of any
// kind, and the template's variables are taken one by one.
GenerationOptions with_defaults(GenerationOptions options, GenerationOptions defaults);

}  // namespace rushlight
