#pragma once

#include "rushlight/hub.h"

namespace rushlight::cli {

// Shows downloads on standard error: a bar on a terminal, and otherwise a line for each file.
ProgressCallback progress_bar();

}  // namespace rushlight::cli
