#include "tasks/chat/history.h"

#include <algorithm>
#include <random>
#include <utility>

#include "base/error.h"
#include "base/hash.h"
#include "tasks/chat/pattern.h"
#include "tasks/chat/plain_schema.h"

namespace rushlight::chat {
namespace {

using Tools = TemplateHabits::Tools;

constexpr size_t kMaxCalls = 1024;

constexpr const char* kInstructions =
    "You can call these tools:\n<tools>{}</tools>\n\n"
    "To call a tool, reply in exactly this format, with no other text:\n{}\n"
    "The result then comes to you in the next message. "
    "When you have all that you need, or no tool would help, answer in plain text.";
// Without these two, a small model answers every result with another call.
constexpr const char* kExample =
    "\n\nExample:\nuser: What is 6 times 7?\nassistant: {}\nuser: {}{}\nassistant: The answer is 42.";
constexpr std::string_view kAfterResults = "Use this to answer me. Do not repeat a call.";

std::string result_line(const std::string& tool, std::string_view result) {
  return fmt::format("{} returned: <result>{}</result>\n", tool.empty() ? "A tool" : "The tool " + tool,
                     result);
}

// With the spacing and the numbers that templates, and so models, are used to.
std::string as_templates_print(const json::value& value) {
  json::object variables;
  variables["value"] = value;
  return Template("{{ value | tojson }}").render(variables).bytes();
}

bool has_role(const json::value& message, std::string_view role) {
  return message.get_object().at("role").get_string() == role;
}

std::string paragraphs(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + "\n\n" + second;
}

std::string text_of(const json::object& message, std::string_view key) {
  return get_or<std::string>(message, key, "");
}

void make_whole(json::object& function) {
  function.emplace("description", "");
  json::object& parameters = function.emplace("parameters", json::object()).first->value().get_object();
  parameters.emplace("type", "object");
  json::value& properties = parameters.emplace("properties", json::object()).first->value();
  if (!properties.is_object()) return;
  for (auto& property : properties.get_object()) {
    if (json::object* schema = property.value().if_object()) schema->emplace("description", "");
  }
}

}  // namespace

bool has_tool_use(const json::array& messages) {
  return std::ranges::any_of(messages, [](const json::value& message) {
    return has_role(message, "tool") || message.get_object().contains("tool_calls");
  });
}

ToolHistory::ToolHistory(const TemplateHabits& habits, const ToolOffer& offer, const json::array& messages)
    : habits_(habits) {
  for (size_t index = 0; index < messages.size();) {
    json::object message = messages[index].get_object();
    const auto naming = [&](const auto& work) { return about(fmt::format("message {}", index), work); };
    std::vector<Call> calls = naming([&] { return read_calls(message, index); });
    if (calls.empty() && has_role(message, "tool")) {
      message["tool_call_id"] = id_for(naming([&] { return text_of(message, "tool_call_id"); }), index, 0);
      add_result(std::move(message), !habits_.shows_lone_results);
    } else if (calls.empty()) {
      add_message(std::move(message));
    }
    ++index;
    if (calls.empty()) continue;

    // A result belongs to the first unanswered call with its id, or else its name, or else to the first.
    for (; index < messages.size() && has_role(messages[index], "tool"); ++index) {
      const json::object& result = messages[index].get_object();
      const std::string id = id_for(naming([&] { return text_of(result, "tool_call_id"); }), index, 0);
      const std::string name = naming([&] { return text_of(result, "name"); });
      std::ranges::max_element(calls, {}, [&](const Call& call) {
        return std::tuple(call.id == id, call.results.empty(), call.name == name);
      })->results.push_back(result);
    }
    // A template that knows only single calls gets each with its result.
    const size_t together = habits_.syntax->separators.empty() ? 1 : calls.size();
    for (size_t first = 0; first < calls.size(); first += together) {
      add_exchange(std::exchange(message, {{"role", "assistant"}, {"content", ""}}),
                   std::span(calls).subspan(first, together));
    }
  }
  if (habits_.needs_tool_list) tools_.emplace_array();
  if (!offer.functions.empty()) offer_tools(offer);
}

std::vector<ToolHistory::Call> ToolHistory::read_calls(const json::object& message, size_t index) const {
  std::vector<Call> calls;
  const json::value* list = find(message, "tool_calls");
  if (!list) return calls;
  if (!has_role(message, "assistant")) fail("only the assistant can have tool_calls");
  for (const json::value& entry : as_array(*list, "tool_calls")) {
    if (calls.size() == kMaxCalls) fail("it has more than {} tool calls", kMaxCalls);
    const json::object& call = as_object(entry, "a tool call");
    const json::object& function = find(call, "function") ? as_object(call.at("function"), "function") : call;
    const json::value* given = find(function, "arguments");
    json::object arguments;
    if (given && !given->is_string()) {
      arguments = as_object(*given, "a tool call's arguments");
    } else if (given && !given->get_string().empty()) {
      arguments = parse_json_object(given->get_string(), "a tool call's arguments");
    }
    calls.push_back({id_for(text_of(call, "id"), index, calls.size()), get<std::string>(function, "name"),
                     std::move(arguments)});
  }
  return calls;
}

std::string ToolHistory::id_for(const std::string& given, size_t message, size_t call) const {
  const bool is_short = given.size() == kShortIdLength &&
                        std::ranges::all_of(given, [](unsigned char letter) { return std::isalnum(letter); });
  if (is_short || (!given.empty() && !habits_.needs_short_ids)) return given;
  std::uint64_t key = given.empty() ? mix_bits(message) + call : 0;
  for (const unsigned char byte : given) key = mix_bits(key + byte);
  return make_id(key, kShortIdLength);
}

void ToolHistory::add_exchange(json::object message, std::span<const Call> calls) {
  if (habits_.shows_calls) {
    json::array& list = message["tool_calls"].emplace_array();
    for (const Call& call : calls) {
      json::object function = {{"name", call.name}, {"arguments", call.arguments}};
      if (habits_.needs_string_arguments) function["arguments"] = as_templates_print(call.arguments);
      list.push_back(json::object{{"id", call.id}, {"type", "function"}, {"function", std::move(function)}});
    }
    if (habits_.needs_null_content) message["content"] = nullptr;
  } else {
    message.erase("tool_calls");
    message["content"] = paragraphs(text_of(message, "content"), write_calls(calls));
  }
  add_message(std::move(message));
  for (const Call& call : calls) {
    for (json::object result : call.results) {
      result["tool_call_id"] = call.id;
      result["name"] = call.name;
      add_result(std::move(result), !habits_.shows_results);
    }
  }
}

void ToolHistory::add_result(json::object result, bool as_text) {
  if (!as_text) return add_message(std::move(result));
  if (!std::exchange(ends_with_results_, true)) {
    messages_.push_back(json::object{{"role", "user"}, {"content", kAfterResults}});
  }
  json::string& text = messages_.back().get_object()["content"].get_string();
  text.insert(text.size() - kAfterResults.size(),
              result_line(text_of(result, "name"), text_of(result, "content")));
}

// Many templates insist that the user and the assistant take turns.
void ToolHistory::add_message(json::object message) {
  if (std::exchange(ends_with_results_, false) && has_role(message, "user")) {
    messages_.back().get_object()["content"].get_string().append("\n").append(text_of(message, "content"));
  } else {
    messages_.push_back(std::move(message));
  }
}

void ToolHistory::offer_tools(const ToolOffer& offer) {
  json::array functions;
  json::array tools;
  for (json::object function : offer.functions) {
    json::value* parameters = function.if_contains("parameters");
    if (parameters && habits_.needs_plain_schemas) *parameters = plain_schema(*parameters);
    if (habits_.needs_whole_tools) make_whole(function);
    functions.push_back(function);
    tools.push_back(json::object{{"type", "function"}, {"function", std::move(function)}});
  }
  if (habits_.tools == Tools::kVariable) {
    tools_ = std::move(tools);
    return;
  }

  const bool has_system = has_role(messages_.front(), "system");
  if (!has_system && (habits_.shows_system || !has_role(messages_.front(), "user"))) {
    messages_.insert(messages_.begin(),
                     json::object{{"role", habits_.shows_system ? "system" : "user"}, {"content", ""}});
  }
  json::object& first = messages_.front().get_object();
  const std::string content = text_of(first, "content");
  if (habits_.tools == Tools::kSystemField) {
    first["tools"] = as_templates_print(functions);
    if (!has_system) first["content"] = "You are a helpful assistant that can call tools.";
    return;
  }
  const Call example[] = {{.name = "tool_name", .arguments = {{"parameter_name", "value"}}}};
  std::string text = fmt::format(kInstructions, as_templates_print(tools), write_calls(example));
  if (!habits_.shows_results) {
    const Call product[] = {{.name = "multiply", .arguments = {{"a", 6}, {"b", 7}}}};
    text += fmt::format(kExample, write_calls(product), result_line("multiply", "42"), kAfterResults);
  }
  first["content"] = has_role(first, "user") ? paragraphs(text, content) : paragraphs(content, text);
}

// Only syntaxes with JSON arguments come here: the others are known by the calls that their templates show.
std::string ToolHistory::write_calls(std::span<const Call> calls) {
  const CallSyntax& syntax = *habits_.syntax;
  if (syntax.arguments.style != ArgumentSyntax::Style::kJson) {
    fail("this model's template shows calls in the syntax \"{}\", but never its tools", syntax.name);
  }
  std::string text;
  for (const Call& call : calls) {
    std::string head = (text.empty() ? syntax.openings : syntax.separators).front();
    if (head.find('$') == std::string::npos) head += syntax.heads.front();
    text.append(stand_in(head)).append(call.name).append(stand_in(head.substr(head.find('$') + 1)));
    text.append(as_templates_print(call.arguments), 1);
    if (!syntax.tails.empty()) text += stand_in(syntax.tails.front());
  }
  return syntax.closings.empty() ? text : text + stand_in(syntax.closings.front());
}

// A secret that no caller can guess, then a letter for the marker.
std::string ToolHistory::stand_in(std::string_view pattern) {
  if (secret_.empty()) {
    std::random_device entropy;
    secret_ = make_id(std::uint64_t{entropy()} << 32 | entropy(), 16);
  }
  const std::string marker = spell(pattern);
  const auto index = std::ranges::find(markers_, marker) - markers_.begin();
  if (index == std::ssize(markers_)) markers_.push_back(marker);
  return secret_ + static_cast<char>('a' + index);
}

MarkedText ToolHistory::restore_markers(const MarkedText& prompt) const {
  if (secret_.empty()) return prompt;
  const std::string& bytes = prompt.bytes();
  MarkedText result;
  size_t done = 0;
  for (size_t at = bytes.find(secret_); at != std::string::npos; at = bytes.find(secret_, done)) {
    const size_t index = bytes[at + secret_.size()] - 'a';
    if (index >= markers_.size()) fail("the chat template cut a tool call short");
    result += prompt.slice(done, at);
    result += MarkedText::trusted(markers_[index]);
    done = at + secret_.size() + 1;
  }
  return result += prompt.slice(done, bytes.size());
}

}  // namespace rushlight::chat
