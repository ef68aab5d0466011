#pragma once

#include "backend/backend.h"

namespace rushlight::cuda {

// Runs every kernel, in every weight type, on small random inputs. Fails, naming the op, unless the
// results are those of the reference back end.
void self_test(Backend& backend);

}  // namespace rushlight::cuda
