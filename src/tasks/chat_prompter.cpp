#include "tasks/chat_prompter.h"

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"

namespace rushlight {
namespace {

json::array messages_to_json(const std::vector<Message>& messages) {
  if (messages.empty()) fail("a conversation needs at least one message");
  json::array list;
  for (const Message& message : messages) {
    about(fmt::format("message {}", list.size()), [&] {
      require_utf8(message.role, "its role");
      require_utf8(message.content, "its content");
      json::object object = {{"role", message.role}, {"content", message.content}};
      if (!message.fields.text.empty()) {
        for (const auto& [key, value] : parse_json_object(message.fields.text, "its fields")) {
          object.emplace(key, value);
        }
      }
      list.push_back(std::move(object));
    });
  }
  return list;
}

json::object variables_of(const GenerationOptions& options) {
  json::object variables;
  if (options.chat_template_kwargs) {
    variables = parse_json_object(options.chat_template_kwargs->text, "chat_template_kwargs");
  }
  if (variables.contains("messages")) fail("chat_template_kwargs cannot set \"messages\"");
  if (options.enable_thinking) variables["enable_thinking"] = *options.enable_thinking;
  variables.emplace("add_generation_prompt", true);
  variables.emplace("tools", nullptr);
  variables.emplace("documents", nullptr);
  return variables;
}

}  // namespace

ChatPrompter::ChatPrompter(const std::string& source, const TokenPipeline& tokenizer)
    : tokenizer_(tokenizer) {
  for (const auto& [name, token] : tokenizer.named_tokens()) {
    special_tokens_[name] = tokenizer.spelling(token);
  }
  problem_ = "this model has no chat template; use complete, or load it with a chat_template";
  try {
    if (!source.empty()) template_.emplace(source);
  } catch (const Error& error) {
    problem_ = error.what();
  }
}

ChatPrompter::Result ChatPrompter::render(const json::array& messages, json::object variables) const {
  if (!template_) throw Error(problem_);
  variables["messages"] = messages;
  Result result{.text = template_->render(variables, special_tokens_)};
  result.tokens = tokenizer_.encode(result.text);
  return result;
}

ChatPrompter::Result ChatPrompter::prompt(const std::vector<Message>& messages,
                                          const GenerationOptions& options, int context) const {
  const json::array all = messages_to_json(messages);
  const json::object variables = variables_of(options);
  Result whole = render(all, variables);
  const int room = context - std::max(1, std::min(options.max_tokens.value_or(context), context / 4));
  if (!options.truncate.value_or(false) || std::ssize(whole.tokens) <= room) return whole;

  // A turn starts at a user's message. Instructions stay, wherever they stand.
  std::vector<size_t> turns;
  for (size_t index = 0; index < messages.size(); ++index) {
    if (messages[index].role == "user") turns.push_back(index);
  }
  if (turns.size() < 2) return whole;
  const auto from = [&](size_t first) {
    json::array kept;
    for (size_t index = 0; index < all.size(); ++index) {
      if (index >= first || messages[index].role == "system" || messages[index].role == "developer") {
        kept.push_back(all[index]);
      }
    }
    Result result = render(kept, variables);
    result.dropped_messages = static_cast<int>(all.size() - kept.size());
    return result;
  };
  return from(*std::partition_point(turns.begin(), turns.end() - 1,
                                    [&](size_t first) { return std::ssize(from(first).tokens) > room; }));
}

// A template may show a past reply otherwise than it opens a new one. What the next turn's prompt surely
// shares runs to the first control token after the caller's last byte.
int ChatPrompter::end_of_messages(const Result& prompt) const {
  const MarkedText& text = prompt.text;
  const size_t last_byte = text.caller_spans().empty() ? 0 : text.caller_spans().back().end;
  const std::vector<Token> tail = tokenizer_.encode(text.slice(last_byte, text.bytes().size()));
  const auto marker = std::ranges::find_if(tail, [&](Token token) { return tokenizer_.is_control(token); });
  return std::max(
      0, static_cast<int>(std::ssize(prompt.tokens) - std::max<std::ptrdiff_t>(tail.end() - marker, 2) + 1));
}

}  // namespace rushlight
