#include "protocols/conversation.h"

namespace rushlight::server {
namespace {

json::object text_part(std::string_view text) { return {{"type", "text"}, {"text", text}}; }

// Every part of either protocol becomes a part of OpenAI's chat here. openapi.json says which types come.
json::object chat_part(const json::value& part) {
  if (part.is_string()) return text_part(part.get_string());
  const json::object& fields = part.as_object();
  const auto type = get<std::string>(fields, "type");
  if (type != "image" && type != "input_image") return text_part(get<std::string>(fields, "text"));
  // The library refuses whatever is not inline: a URL, the id of a file, or nothing.
  const json::object& source = object_at(fields, "source");
  const std::string url = find(source, "data") ? "data:;base64," + get<std::string>(source, "data")
                                               : get_or<std::string>(fields, "image_url", "");
  return {{"type", "image_url"}, {"image_url", url}};
}

// Each text starts a line.
void append(json::array& parts, const json::value& content) {
  if (const json::array* list = content.if_array()) {
    for (const json::value& part : *list) append(parts, part);
    return;
  }
  json::object part = chat_part(content);
  if (part.contains("text") && part["text"] == "") return;
  if (!parts.empty() && parts.back().at("type") == "text" && part["type"] == "text") {
    parts.push_back(text_part("\n"));
  }
  parts.push_back(std::move(part));
}

}  // namespace

json::object& Conversation::turn_of(std::string_view role) {
  if (messages_.empty() || role == "tool" || messages_.back().at("role") != json::value(role)) {
    messages_.push_back(json::object{{"role", role}, {"content", json::array()}});
  }
  return messages_.back().get_object();
}

void Conversation::say(std::string_view role, const json::value& content) {
  append(turn_of(role == "developer" ? "system" : role)["content"].get_array(), content);
}

void Conversation::reason(std::string_view text) {
  if (!text.empty())
    turn_of("assistant").emplace("reasoning_content", "").first->value().get_string() += text;
}

void Conversation::call(const std::string& id, const std::string& name, const json::value& arguments) {
  const json::object function = {{"name", name}, {"arguments", arguments}};
  json::array& calls = turn_of("assistant").emplace("tool_calls", json::array()).first->value().get_array();
  calls.push_back(json::object{{"id", id}, {"type", "function"}, {"function", function}});
}

void Conversation::answer(const std::string& call_id, const json::value& content) {
  say("tool", content);
  messages_.back().get_object()["tool_call_id"] = call_id;
}

std::vector<Message> Conversation::messages() const { return messages_from_json(to_text(messages_)); }

}  // namespace rushlight::server
