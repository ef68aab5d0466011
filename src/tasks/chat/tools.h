#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "rushlight/options.h"

namespace rushlight::chat {

// The tools of a request, checked, and what the model may do with them.
struct ToolOffer {
  explicit ToolOffer(const GenerationOptions& options);

  // Each has a name, and may have a description and parameters. `tool_choice` "none" leaves none.
  std::vector<json::object> functions;
  bool given = false;  // Even so.
  bool must_call = false;
  bool parallel = true;
  std::string only;  // The tool that `tool_choice` names.
};

// The schema that a function's arguments are held to.
json::value arguments_schema(const json::object& function);

// Letters and digits that depend on `key` alone.
std::string make_id(std::uint64_t key, size_t length);

}  // namespace rushlight::chat
