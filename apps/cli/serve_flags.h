#pragma once

#include "flags.h"

namespace rushlight::cli {

void declare_serve(CLI::App& app, const ProgressCallback& progress);

}  // namespace rushlight::cli
