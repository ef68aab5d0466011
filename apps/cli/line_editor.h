#pragma once

#include <histedit.h>

#include <memory>
#include <optional>
#include <set>
#include <string>

namespace rushlight::cli {

// Reads messages at a terminal, with editing and a history that is kept only in memory.
class LineEditor {
 public:
  explicit LineEditor(std::set<std::string> commands);

  // A message goes on over lines that end in a backslash, or that were pasted together.
  // A line that is one of the commands is always a message of its own.
  // Ctrl-C gives an empty one, and Ctrl-D none.
  std::optional<std::string> read_message();

 private:
  std::set<std::string> commands_;
  std::optional<std::string> next_command_;  // It came right behind the last message.
  bool discarded_ = false;
  std::unique_ptr<History, void (*)(History*)> history_;
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_;
};

}  // namespace rushlight::cli
