#pragma once

#include "base/json.h"

namespace rushlight::chat {

// A tool's parameters for a template that reads only types, enums, properties and items: references are
// written out, and a choice of null or one schema is that schema, marked "nullable". It is only shown;
// calls are held to the original.
json::value plain_schema(const json::value& parameters);

}  // namespace rushlight::chat
