#pragma once

#include "base/json.h"
#include "text/grammar/rules.h"

namespace rushlight::grammar {

// Fails for what cannot be enforced, naming the keyword and its path, and if no value is allowed.
Rules compile_schema(const json::value& schema);

}  // namespace rushlight::grammar
