#pragma once

#include "commands.h"

namespace rushlight::cli {

enum class Task { kChat, kComplete };

// Prints a JSON reply for each request in the file of --jsonl, in order. It checks every line first.
void answer_json_lines(const Arguments& arguments, Task task);

}  // namespace rushlight::cli
