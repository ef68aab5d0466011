#include "tasks/chat/syntax.h"

#include <algorithm>

namespace rushlight::chat {
namespace {

using Style = ArgumentSyntax::Style;

const std::vector<ReasoningSyntax>& reasoning_syntaxes() {
  using enum ReasoningSyntax::History;
  static const auto& syntaxes = *new std::vector<ReasoningSyntax>{
      {.name = "gpt-oss",
       .sign = "<|channel|>analysis",
       .opening = "<|channel|>analysis<|message|>",
       .closing = "<|end|>",
       .answer_openings = {"<|channel|>final~<|message|>", "<|channel|>final~<|constrain|>#<|message|>",
                           "<|channel|>commentary<|message|>"},
       .breaks = {"<|end|>", "<|start|>assistant"},
       .history = kThinkingField},
      {.name = "gemma4", .sign = "<|channel>", .opening = "<|channel>thought", .closing = "<channel|>"},
      {.name = "mistral",
       .sign = "[THINK]",
       .opening = "[THINK]",
       .closing = "[/THINK]",
       .history = kThinkingPart},
      {.name = "granite",
       .sign = "<response></response>",
       .opening = "<think>",
       .closing = "</think>",
       .answer_openings = {"<response>"},
       .breaks = {"</response>"}},
      {.name = "think", .sign = "think>", .opening = "<think>", .closing = "</think>"}};
  return syntaxes;
}

const char* const kObjectHead = R"({~"name":~ "$",~ "arguments":~ {)";

CallSyntax hermes() {
  return {.name = "hermes",
          .sign = "<tool_call>\n{\"name\"",
          .openings = {"<tool_call>"},
          .heads = {std::string("~\n") + kObjectHead},
          .tails = {"~}~\n</tool_call>"},
          .separators = {"~\n<tool_call>"}};
}

CallSyntax qwen_coder() {
  return {.name = "qwen3-coder",
          .openings = {"<tool_call>"},
          .heads = {"~\n<function=$>"},
          .arguments = {.style = Style::kTags,
                        .key_opening = "~\n<parameter=",
                        .key_closing = ">\n",
                        .value_closings = {"\n</parameter>", "</parameter>"},
                        .closing = "~\n</function>"},
          .tails = {"~\n</tool_call>"},
          .separators = {"~\n<tool_call>"}};
}

CallSyntax glm() {
  return {.name = "glm",
          .openings = {"<tool_call>"},
          .heads = {"~$"},
          .arguments = {.style = Style::kTags,
                        .key_opening = "~\n<arg_key>",
                        .key_closing = "</arg_key>~\n<arg_value>",
                        .value_closings = {"</arg_value>"},
                        .closing = "~\n</tool_call>"},
          .separators = {"~\n<tool_call>"}};
}

CallSyntax gemma4() {
  return {.name = "gemma4",
          .openings = {"<|tool_call>"},
          .heads = {"call:${"},
          .arguments = {.style = Style::kBareKeys, .quote = R"(<|"|>)"},
          .tails = {"<tool_call|>"},
          .separators = {"~<|tool_call>"}};
}

CallSyntax mistral() {
  return {.name = "mistral",
          .openings = {"[TOOL_CALLS]"},
          .heads = {"~$[ARGS]~{", "~$[CALL_ID]#[ARGS]~{"},
          .separators = {"[TOOL_CALLS]"}};
}

// A marker, then a JSON list of calls.
CallSyntax listed(std::string name, std::string sign, std::string opening, Patterns closings) {
  return {.name = std::move(name),
          .sign = std::move(sign),
          .openings = {std::move(opening)},
          .heads = {std::string("~[~") + kObjectHead},
          .tails = {"~}"},
          .separators = {std::string("~,~ ") + kObjectHead},
          .closings = std::move(closings)};
}

CallSyntax mistral_list() {
  CallSyntax syntax = listed("mistral-list", "", "[TOOL_CALLS]", {"~]"});
  syntax.tails.emplace_back(R"(~,~ "id":~ "#"~})");
  return syntax;
}

CallSyntax phi4() {
  CallSyntax syntax = listed("phi4", "<|/tool|>", "<|tool_call|>", {"~]<|/tool_call|>"});
  syntax.first_openings = {"functools" + syntax.heads.front()};
  return syntax;
}

CallSyntax deepseek(std::string name, const std::string& head, const std::string& tail) {
  const std::string begin = "<｜tool▁call▁begin｜>";
  return {.name = std::move(name),
          .openings = {"<｜tool▁calls▁begin｜>"},
          .heads = {"~" + begin + head},
          .tails = {tail + "<｜tool▁call▁end｜>"},
          .separators = {"~\n" + begin + head},
          .closings = {"~<｜tool▁calls▁end｜>"}};
}

CallSyntax gpt_oss() {
  CallSyntax syntax{.name = "gpt-oss",
                    .openings = {"<|channel|>commentary to=functions.", "<|channel|>analysis to=functions."},
                    .first_openings = {"to=functions."}};
  for (const std::string start : {"$", "$<|channel|>commentary"}) {
    for (const char* type : {"~ <|constrain|>json", "~ json", "~ code", "~"}) {
      syntax.heads.push_back(std::string(start).append(type).append("<|message|>~{"));
    }
  }
  return syntax;
}

CallSyntax llama3() {
  const Patterns heads = {R"(~{~"name":~ "$",~ "parameters":~ {)",
                          R"(~{~"type":~ "function",~ "name":~ "$",~ "parameters":~ {)",
                          std::string("~") + kObjectHead};
  CallSyntax syntax{.name = "llama3", .openings = {"<|python_tag|>"}, .heads = heads, .tails = {"~}"}};
  for (const std::string& head : heads) syntax.first_openings.push_back(head.substr(1));
  return syntax;
}

}  // namespace

const ReasoningSyntax* find_reasoning_syntax(std::string_view template_source) {
  const auto found = std::ranges::find_if(reasoning_syntaxes(), [&](const ReasoningSyntax& syntax) {
    return template_source.find(syntax.sign) != std::string_view::npos;
  });
  return found == reasoning_syntaxes().end() ? nullptr : &*found;
}

const ReasoningSyntax& think_syntax() { return reasoning_syntaxes().back(); }

// The tables are never destroyed, since a reply may still be running when the process exits.
std::span<const CallSyntax> known_call_syntaxes() {
  static const auto& syntaxes =
      *new std::vector{hermes(),
                       qwen_coder(),
                       glm(),
                       gemma4(),
                       mistral(),
                       mistral_list(),
                       phi4(),
                       listed("granite", "<|tool_call|>", "<|tool_call|>", {"~]"}),
                       deepseek("deepseek-v3", "function<｜tool▁sep｜>$~\n```json~\n{", "~\n```~"),
                       deepseek("deepseek-v3.1", "$<｜tool▁sep｜>~{", "~"),
                       gpt_oss(),
                       llama3()};
  return syntaxes;
}

const CallSyntax& generic_call_syntax() {
  static const auto& syntax = *new CallSyntax(listed("generic", "", "<tool_call>", {"~]~</tool_call>"}));
  return syntax;
}

}  // namespace rushlight::chat
