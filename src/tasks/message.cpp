#include "rushlight/message.h"

#include "base/error.h"
#include "base/json.h"
#include "rushlight/reply.h"

namespace rushlight {
namespace {

std::string content_of(const json::object& message) {
  const json::value* content = find(message, "content");
  if (!content && !find(message, "tool_calls")) fail("content is missing");
  if (!content || !content->is_array()) return get_or<std::string>(message, "content", "");
  std::string text;
  for (const json::value& entry : content->get_array()) {
    const json::object& part = as_object(entry, "a part of the content");
    const auto type = get<std::string>(part, "type");
    if (type != "text") fail("this model reads only text, not a part of type \"{}\"", type);
    text += get<std::string>(part, "text");
  }
  return text;
}

}  // namespace

Message assistant_message(const Reply& reply) {
  json::object fields;
  if (!reply.reasoning.empty()) fields["reasoning_content"] = reply.reasoning;
  if (!reply.tool_calls.empty()) {
    fields["tool_calls"] = parse_json_object(reply.to_json().text, "the reply")["tool_calls"];
  }
  return {"assistant", reply.text, {fields.empty() ? "" : to_json_text(fields)}};
}

Message tool_message(const ToolCall& call, std::string result) {
  return {"tool", std::move(result), {to_json_text({{"tool_call_id", call.id}, {"name", call.name}})}};
}

std::vector<Message> messages_from_json(const Json& list) {
  std::vector<Message> messages;
  const json::value parsed = parse_json(list.text, "messages");
  for (const json::value& entry : as_array(parsed, "messages")) {
    about(fmt::format("message {}", messages.size()), [&] {
      json::object fields = as_object(entry, "it");
      Message message{get<std::string>(fields, "role"), content_of(fields)};
      fields.erase("role");
      fields.erase("content");
      if (!fields.empty()) message.fields.text = to_json_text(fields);
      messages.push_back(std::move(message));
    });
  }
  return messages;
}

}  // namespace rushlight
