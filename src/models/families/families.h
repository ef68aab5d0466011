#pragma once

#include "models/family.h"

namespace rushlight::families {

Family llama();

Family qwen2();
Family qwen3();

}  // namespace rushlight::families
