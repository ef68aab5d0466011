#pragma once

#include <histedit.h>

#include <memory>
#include <optional>
#include <string>

namespace rushlight::cli {

// Reads messages at a terminal, with editing and a history that is kept only in memory.
class LineEditor {
 public:
  LineEditor();

  // A message goes on over lines that end in a backslash, or that were pasted together.
  // Ctrl-C gives an empty one, and Ctrl-D none.
  std::optional<std::string> read_message();

 private:
  bool discarded_ = false;
  std::unique_ptr<History, void (*)(History*)> history_;
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_;
};

}  // namespace rushlight::cli
