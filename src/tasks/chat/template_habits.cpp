#include "tasks/chat/template_habits.h"

#include <algorithm>

#include "base/error.h"
#include "tasks/chat/pattern.h"

namespace rushlight::chat {
namespace {

constexpr std::string_view kQuestion = "Which way is north?";
constexpr std::string_view kRule = "Speak as a pilot.";
constexpr std::string_view kOffered = "read_compass";
constexpr std::string_view kCalled = "read_chart";
constexpr std::string_view kResult = "Past the lighthouse.";

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

json::object message(std::string_view role, std::string_view content) {
  return {{"role", role}, {"content", content}};
}

// Tools with all that a template might ask for, or with as little as a caller may give.
json::value offer(bool whole) {
  return parse_json(
      whole ? R"([{"type": "function", "function": {"name": "read_compass", "description": "Reads.",
                                "parameters": {"type": "object", "required": ["unit"], "properties":
                                  {"unit": {"type": "string", "description": "Of angle."}}}}}])"
            : R"([{"type": "function", "function": {"name": "read_compass"}},
                                {"type": "function", "function": {"name": "read_log", "parameters":
                                  {"properties": {"unit": {"type": "string"}}}}}])",
      "the trial tools");
}

json::value offer_with_reference() {
  return parse_json(R"([{"type": "function", "function": {"name": "read_compass", "description": "Reads.",
                         "parameters": {"type": "object", "required": ["unit"],
                           "properties": {"unit": {"$ref": "#/$defs/Unit", "description": "Of angle."}},
                           "$defs": {"Unit": {"type": "string", "enum": ["radians"]}}}}}])",
                    "the trial tools");
}

json::array exchange(bool string_arguments, bool null_content, std::string_view id) {
  const json::value arguments = json::object{{"unit", "degrees"}};
  const json::object function = {
      {"name", kCalled}, {"arguments", string_arguments ? json::value(to_json_text(arguments)) : arguments}};
  json::object call = message("assistant", "");
  if (null_content) call["content"] = nullptr;
  call["tool_calls"].emplace_array().push_back(
      json::object{{"id", id}, {"type", "function"}, {"function", function}});
  json::object result = message("tool", kResult);
  result["tool_call_id"] = id;
  result["name"] = kCalled;
  return {message("user", kQuestion), std::move(call), std::move(result)};
}

// Whether `text` has the start of the trial call in this syntax.
bool has_call(std::string_view text, const CallSyntax& syntax) {
  const std::string names[] = {std::string(kCalled)};
  Patterns openings = syntax.openings;
  if (!syntax.first_openings.empty()) openings.push_back(syntax.first_openings.front());
  const size_t name = text.find(kCalled);
  if (name == text.npos) return false;
  constexpr size_t kLongestOpening = 100;
  for (const std::string& opening : openings) {
    for (const std::string& head : syntax.heads) {
      const std::string pattern = has(opening, "$") ? opening : opening + head + syntax.arguments.key_opening;
      for (size_t at = name - std::min(name, kLongestOpening); at < name; ++at) {
        if (match(pattern, text.substr(at), names).extent == PatternMatch::Extent::kWhole) return true;
      }
    }
  }
  return false;
}

}  // namespace

TemplateHabits find_habits(const Template& source, const json::object& special_tokens) {
  using Tools = TemplateHabits::Tools;
  // Empty if the template refuses.
  const auto render = [&](json::array messages, json::value tools) -> std::string {
    json::object variables = {{"add_generation_prompt", true}, {"documents", nullptr}};
    variables["messages"] = std::move(messages);
    variables["tools"] = std::move(tools);
    try {
      return source.render(variables, special_tokens).bytes();
    } catch (const Error&) {
      return {};
    }
  };
  TemplateHabits habits;
  const json::array question(1, message("user", kQuestion));
  const std::string with_tools = render(question, offer(true));
  habits.needs_tool_list = render(question, nullptr).empty();
  if (habits.needs_tool_list && with_tools.empty()) return habits;

  json::object system = message("system", kRule);
  system["tools"] = kOffered;
  const std::string with_system = render({system, question[0], message("assistant", "Up."), question[0]},
                                         habits.needs_tool_list ? json::value(json::array()) : json::value());
  habits.shows_system = has(with_system, kRule);
  const Tools own_way = has(with_tools, kOffered)    ? Tools::kVariable
                        : has(with_system, kOffered) ? Tools::kSystemField
                                                     : Tools::kInstructions;

  const auto recognise = [&](const auto& fits) {
    const auto found = std::ranges::find_if(known_call_syntaxes(), fits);
    if (found != known_call_syntaxes().end()) habits.syntax = &*found;
    return found != known_call_syntaxes().end();
  };
  const std::string short_id(kShortIdLength, 'a');
  for (int way = 0; way < 4 && !habits.shows_calls; ++way) {
    const std::string text = render(exchange(way & 1, way & 2, short_id), offer(true));
    habits.shows_calls = recognise([&](const CallSyntax& known) { return has_call(text, known); });
    habits.needs_string_arguments = habits.shows_calls && (way & 1);
    habits.needs_null_content = habits.shows_calls && (way & 2);
  }
  const std::string& offering = own_way == Tools::kVariable ? with_tools : with_system;
  const auto is_signed = [&](const CallSyntax& known) {
    return !known.sign.empty() && has(offering, known.sign);
  };
  if (!habits.shows_calls && (own_way == Tools::kInstructions || !recognise(is_signed))) return habits;

  const auto with_id = [&](const std::string& id) {
    return exchange(habits.needs_string_arguments, habits.needs_null_content, id);
  };
  habits.tools = own_way;
  habits.needs_whole_tools = own_way == Tools::kVariable && !has(render(question, offer(false)), kOffered);
  habits.needs_plain_schemas =
      own_way == Tools::kVariable && !has(render(question, offer_with_reference()), "radians");
  habits.needs_short_ids = render(with_id("call_" + short_id), offer(true)).empty();
  json::array messages = with_id(short_id);
  habits.shows_results = has(render(messages, offer(true)), kResult);
  messages[1] = message("assistant", "Wait.");
  messages.push_back(message("assistant", "Up."));
  messages.push_back(question[0]);
  habits.shows_lone_results = has(render(messages, offer(true)), kResult);
  return habits;
}

}  // namespace rushlight::chat
