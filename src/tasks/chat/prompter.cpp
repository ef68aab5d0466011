#include "tasks/chat/prompter.h"

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"
#include "tasks/chat/history.h"

namespace rushlight::chat {
namespace {

json::array messages_to_json(const std::vector<Message>& messages, ConversationImages& images) {
  if (messages.empty()) fail("a conversation needs at least one message");
  json::array list;
  for (const Message& message : messages) {
    about(fmt::format("message {}", list.size()), [&] {
      require_utf8(message.role, "its role");
      const std::string content = images.content_of(message);
      require_utf8(content, "its content");
      json::object object = {{"role", message.role}, {"content", content}};
      if (!message.fields.text.empty()) {
        for (const auto& [key, value] : parse_json_object(message.fields.text, "its fields")) {
          // Clients send these for what is absent, and templates test only whether a key is there.
          if (!value.is_null() && (key != "tool_calls" || value != json::array())) object.emplace(key, value);
        }
      }
      if (const json::value* thought = find(object, "reasoning"); thought && thought->is_string()) {
        object.emplace("reasoning_content", json::value(*thought));
      }
      get_optional<std::string>(object, "reasoning_content");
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
  if (options.tools && variables.contains("tools"))
    fail("chat_template_kwargs cannot set \"tools\" beside that option");
  if (options.enable_thinking) variables["enable_thinking"] = *options.enable_thinking;
  // Granite and DeepSeek have another name for it.
  if (const json::value* thinks = find(variables, "enable_thinking"))
    variables.emplace("thinking", json::value(*thinks));
  variables.emplace("add_generation_prompt", true);
  variables.emplace("documents", nullptr);
  return variables;
}

void place_reasoning(json::object& message, ReasoningSyntax::History place) {
  const auto thought = get_or<std::string>(message, "reasoning_content", "");
  const auto content = get_or<std::string>(message, "content", "");
  if (thought.empty()) return;
  if (place == ReasoningSyntax::History::kThinkingPart) {
    message["content"] = json::array{json::object{{"type", "thinking"}, {"thinking", thought}},
                                     json::object{{"type", "text"}, {"text", content}}};
  } else if (place == ReasoningSyntax::History::kThinkingField) {
    // Beside a call, that template shows text as reasoning too, and refuses to take both.
    const bool joined = message.contains("tool_calls") && !content.empty();
    message["thinking"] = joined ? thought + "\n\n" + content : thought;
    if (joined) message["content"] = "";
  }
}

json::object special_tokens_of(const TokenPipeline& tokenizer) {
  json::object tokens;
  for (const auto& [name, token] : tokenizer.named_tokens()) tokens[name] = tokenizer.spelling(token);
  return tokens;
}

// A vision model's processor lets the tokenizer add its first token, and LLaVA's templates count on that.
std::optional<Token> opening_of(const TokenPipeline& tokenizer, const Sight& sight) {
  const std::vector<Token> added = sight.sees() ? tokenizer.encode("", true) : std::vector<Token>();
  return added.size() == 1 ? std::optional(added[0]) : std::nullopt;
}

MarkedText after_caller(const MarkedText& text) {
  return text.slice(text.caller_spans().empty() ? 0 : text.caller_spans().back().end, text.bytes().size());
}

}  // namespace

Prompter::Dialect::Dialect(const std::string& source, const json::object& special_tokens)
    : problem("this model has no chat template; use complete, or load it with a chat_template"),
      reasoning(find_reasoning_syntax(source)),
      knows_developer(source.find("developer") != std::string::npos) {
  try {
    if (source.empty()) return;
    parts = PartHabits(parsed.emplace(source), special_tokens);
    habits = find_habits(*parsed, special_tokens);
  } catch (const Error& error) {
    problem = error.what();
  }
}

Prompter::Prompter(const std::string& source, const std::string& tool_source, const TokenPipeline& tokenizer,
                   const Sight& sight)
    : tokenizer_(tokenizer),
      sight_(sight),
      opening_(opening_of(tokenizer, sight)),
      special_tokens_(special_tokens_of(tokenizer)),
      plain_(source, special_tokens_) {
  if (!tool_source.empty()) with_tools_.emplace(tool_source, special_tokens_);
}

const Prompter::Dialect& Prompter::dialect_for(const ToolOffer& offer) const {
  return offer.given && with_tools_ ? *with_tools_ : plain_;
}

Prompter::Result Prompter::render(json::array messages, const ToolOffer& offer, json::object variables,
                                  const ConversationImages& images) const {
  const Dialect& dialect = dialect_for(offer);
  if (!dialect.parsed) throw Error(dialect.problem);
  for (json::value& message : messages) {
    json::value& role = message.get_object()["role"];
    if (role == "developer" && !dialect.knows_developer) role = "system";
  }
  std::optional<ToolHistory> history;
  if (offer.given || has_tool_use(messages))
    messages = history.emplace(dialect.habits, offer, messages).messages();
  if (dialect.reasoning) {
    for (json::value& message : messages) place_reasoning(message.get_object(), dialect.reasoning->history);
  }
  variables["messages"] = std::move(messages);
  variables.emplace("tools", history ? history->tools() : json::value());

  auto [text, shown] = images.render(*dialect.parsed, dialect.parts, std::move(variables), special_tokens_);
  Result result{.text = std::move(text)};
  if (history) result.text = history->restore_markers(result.text);
  result.tokens = tokenizer_.encode(result.text);
  if (opening_ && !result.text.bytes().starts_with(tokenizer_.spelling(*opening_))) {
    result.tokens.insert(result.tokens.begin(), *opening_);
  }
  if (!shown.empty())
    result.images = {std::move(shown), result.tokens, *tokenizer_.find(sight_.row_marker())};
  return result;
}

ReplyFormat Prompter::format(const MarkedText& prompt, const GenerationOptions& options) const {
  const Dialect& dialect = dialect_for(ToolOffer(options));
  return {dialect.reasoning, dialect.habits.syntax, true, after_caller(prompt).bytes()};
}

Prompter::Result Prompter::prompt(const std::vector<Message>& messages, const GenerationOptions& options,
                                  int context) const {
  ConversationImages images(sight_);
  const json::array all = messages_to_json(messages, images);
  const json::object variables = variables_of(options);
  const ToolOffer offer(options);
  Result whole = render(all, offer, variables, images);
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
    Result result = render(kept, offer, variables, images);
    result.dropped_messages = static_cast<int>(all.size() - kept.size());
    return result;
  };
  return from(*std::partition_point(turns.begin(), turns.end() - 1,
                                    [&](size_t first) { return std::ssize(from(first).tokens) > room; }));
}

// A template may show a past reply otherwise than it opens a new one. What the next turn's prompt surely
// shares runs to the first control token after the caller's last byte.
int Prompter::end_of_messages(const Result& prompt) const {
  const std::vector<Token> tail = tokenizer_.encode(after_caller(prompt.text));
  const auto marker = std::ranges::find_if(tail, [&](Token token) { return tokenizer_.is_control(token); });
  return std::max(
      0, static_cast<int>(std::ssize(prompt.tokens) - std::max<std::ptrdiff_t>(tail.end() - marker, 2) + 1));
}

}  // namespace rushlight::chat
