#pragma once

#include "base/json.h"
#include "tasks/chat/syntax.h"
#include "text/template/template.h"

namespace rushlight::chat {

// What a template does with tools.
struct TemplateHabits {
  const CallSyntax* syntax = &generic_call_syntax();

  // How the model is to learn of its tools.
  enum class Tools { kVariable, kSystemField, kInstructions } tools = Tools::kInstructions;
  bool needs_whole_tools = false;    // With parameters, and a description of each and of the tool.
  bool needs_plain_schemas = false;  // It would leave out what a $ref leads to.
  bool needs_tool_list = false;      // Even an empty one.
  bool shows_system = false;

  bool shows_calls = false;
  bool needs_string_arguments = false;
  bool needs_null_content = false;
  bool needs_short_ids = false;
  bool shows_results = false;
  bool shows_lone_results = false;  // Those that follow no call.
};

constexpr size_t kShortIdLength = 9;

// By trying it on a few short conversations. `special_tokens` are "bos_token" and its like.
TemplateHabits find_habits(const Template& source, const json::object& special_tokens);

}  // namespace rushlight::chat
