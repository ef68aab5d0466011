#pragma once

#include "formats/checkpoint.h"

namespace rushlight {

// A GGUF file's metadata, as the config.json that it was converted from.
json::object settings_from_gguf(const Checkpoint& checkpoint);

}  // namespace rushlight
