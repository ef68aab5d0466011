#pragma once

#include <string>
#include <vector>

#include "tasks/chat/template_habits.h"
#include "tasks/chat/tools.h"
#include "text/marked_text.h"

namespace rushlight::chat {

// Whether any message is a call or a result.
bool has_tool_use(const json::array& messages);

// Rewrites tools, calls and results from OpenAI's shape into the one that a template takes. What the
// template would not show is written into the messages as text.
class ToolHistory {
 public:
  ToolHistory(const TemplateHabits& habits, const ToolOffer& offer, const json::array& messages);

  const json::array& messages() const { return messages_; }
  const json::value& tools() const { return tools_; }
  // A message is the caller's text, in which nothing is a control token. So the markers that were written
  // into one passed through the template as stand-ins, and this puts them in place.
  MarkedText restore_markers(const MarkedText& prompt) const;

 private:
  struct Call {
    std::string id;
    std::string name;
    json::object arguments;
    std::vector<json::object> results;
  };

  std::vector<Call> read_calls(const json::object& message, size_t index) const;
  void add_exchange(json::object message, std::span<const Call> calls);
  void add_result(json::object result, bool as_text);
  void add_message(json::object message);
  void offer_tools(const ToolOffer& offer);
  std::string write_calls(std::span<const Call> calls);
  std::string stand_in(std::string_view pattern);
  std::string id_for(const std::string& given, size_t message, size_t call) const;

  const TemplateHabits& habits_;
  json::array messages_;
  json::value tools_;
  bool ends_with_results_ = false;  // In a message from the user.
  std::string secret_;
  std::vector<std::string> markers_;
};

}  // namespace rushlight::chat
