#pragma once

#include <string>
#include <utility>
#include <vector>

#include "rushlight/image.h"
#include "rushlight/types.h"

namespace rushlight {

struct Reply;
struct ToolCall;

struct MessageImage {
  Image image;
  size_t offset = 0;  // How many bytes of the message's content come before it.
};

// Text in a message is only ever text: a marker in it never becomes a control token.
struct Message {
  std::string role;
  std::string content;
  Json fields;  // Empty, or an object of whatever else the template may read, such as "name".
  std::vector<MessageImage> images{};
};

inline Message system_message(std::string content) { return {"system", std::move(content), {}}; }
inline Message user_message(std::string content) { return {"user", std::move(content), {}}; }
// The images come before the text.
Message user_message(const std::vector<Image>& images, std::string content);
inline Message assistant_message(std::string content) { return {"assistant", std::move(content), {}}; }
// A reply as the history takes it, with its reasoning and its calls.
Message assistant_message(const Reply& reply);
// What a call came to.
Message tool_message(const ToolCall& call, std::string result);

// From a list in OpenAI's shape, where content is a string, a list of parts, or null. An image is an
// "image_url" part with a data: URL, or {"type": "image", "index": i} for one of `images`. No path is read.
std::vector<Message> messages_from_json(const Json& list, const std::vector<Image>& images = {});

}  // namespace rushlight
