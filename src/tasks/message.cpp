#include "rushlight/message.h"

#include "base/error.h"
#include "base/json.h"
#include "rushlight/reply.h"

namespace rushlight {
namespace {

Image image_of(const json::object& part, const std::vector<Image>& images) {
  if (const json::value* url = find(part, "image_url")) {
    return Image::from_data_url(url->is_object() ? get<std::string>(url->get_object(), "url")
                                                 : get<std::string>(part, "image_url"));
  }
  const int index = get_or(part, "index", -1);
  if (index < 0 || index >= std::ssize(images)) fail("an image part has no image in it");
  return images[index];
}

void read_content(const json::object& fields, const std::vector<Image>& images, Message& message) {
  // Ollama puts them there. The template would ignore them, and the model would answer without looking.
  if (const json::value* beside = find(fields, "images"); beside && *beside != json::array()) {
    fail("images must be parts of its content, not a field beside it");
  }
  const json::value* content = find(fields, "content");
  if (!content && !find(fields, "tool_calls")) fail("content is missing");
  if (!content || !content->is_array()) {
    message.content = get_or<std::string>(fields, "content", "");
    return;
  }
  for (const json::value& entry : content->get_array()) {
    const json::object& part = as_object(entry, "a part of the content");
    const auto type = get<std::string>(part, "type");
    if (type == "text") {
      message.content += get<std::string>(part, "text");
    } else if (type == "image" || type == "image_url") {
      message.images.push_back({image_of(part, images), message.content.size()});
    } else if (type.find("video") != std::string::npos) {
      fail("video is not supported; send some of its frames as images");
    } else {
      fail("a part of type \"{}\" is not supported; only text and images are", type);
    }
  }
}

}  // namespace

Message user_message(const std::vector<Image>& images, std::string content) {
  Message message = user_message(std::move(content));
  for (const Image& image : images) message.images.push_back({image});
  return message;
}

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

std::vector<Message> messages_from_json(const Json& list, const std::vector<Image>& images) {
  std::vector<Message> messages;
  const json::value parsed = parse_json(list.text, "messages");
  for (const json::value& entry : as_array(parsed, "messages")) {
    about(fmt::format("message {}", messages.size()), [&] {
      json::object fields = as_object(entry, "it");
      Message message{get<std::string>(fields, "role")};
      read_content(fields, images, message);
      fields.erase("role");
      fields.erase("content");
      if (!fields.empty()) message.fields.text = to_json_text(fields);
      messages.push_back(std::move(message));
    });
  }
  return messages;
}

}  // namespace rushlight
