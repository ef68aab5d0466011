#pragma once

#include "fields.h"
#include "rushlight/message.h"

namespace rushlight::server {

// Makes messages of the blocks and items that Anthropic's API and Responses split a conversation into.
// What one role says without a break is one message.
class Conversation {
 public:
  // `content` is a string, a part, or a list of parts.
  void say(std::string_view role, const json::value& content);
  void reason(std::string_view text);
  void call(const std::string& id, const std::string& name, const json::value& arguments);
  void answer(const std::string& call_id, const json::value& content);

  std::vector<Message> messages() const;

 private:
  json::object& turn_of(std::string_view role);

  json::array messages_;  // In the shape of OpenAI's chat, which the library reads.
};

}  // namespace rushlight::server
