#pragma once

#include "text/template/syntax.h"

namespace rushlight::jinja {

// What `program` prints. After a failure, `position` is the offset of the cause in its source.
Text interpret(const Program& program, Dict variables, size_t& position);

}  // namespace rushlight::jinja
