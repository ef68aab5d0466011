#include "json_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "console.h"
#include "input.h"
#include "progress_bar.h"
#include "rushlight/language_model.h"

namespace rushlight::cli {
namespace {

namespace json = boost::json;

struct Line {
  size_t number;
  std::string_view text;

  std::string name() const { return fmt::format("line {}", number); }
};

// Those that are not blank.
std::vector<Line> lines_of(std::string_view text) {
  std::vector<Line> lines;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (line.find_first_not_of(" \t\r") != std::string_view::npos) lines.push_back({number, line});
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return lines;
}

json::object fields_of(const Line& line) {
  json::error_code error;
  json::value value = json::parse(line.text, error);
  if (error) throw Error(fmt::format("it is not one JSON value: {}", error.message()));
  if (value.is_string()) return {{"prompt", value}};
  if (!value.is_object()) throw Error("it must be a JSON object or string");
  return std::move(value.get_object());
}

// Removes a field. One that is absent is null.
json::value take(json::object& fields, std::string_view key) {
  json::value value = std::move(fields[key]);
  fields.erase(key);
  return value;
}

Prompt prompt_of(const json::value& prompt) {
  constexpr const char* kWanted = "prompt must be a string or a list of token ids";
  if (prompt.is_string()) return std::string(prompt.get_string());
  if (!prompt.is_array()) throw Error(kWanted);
  std::vector<Token> tokens;
  for (const json::value& id : prompt.get_array()) {
    json::error_code error;
    tokens.push_back(id.to_number<Token>(error));
    if (error) throw Error(kWanted);
  }
  return tokens;
}

std::vector<Message> conversation_of(const json::value& messages, const json::value& prompt,
                                     const std::optional<std::string>& system) {
  if (messages.is_null() && !prompt.is_string()) throw Error("prompt must be a string");
  if (prompt == "") throw Error("the prompt is empty");
  std::vector<Message> conversation = messages.is_null()
                                          ? std::vector{user_message(std::string(prompt.get_string()))}
                                          : messages_from_json({json::serialize(messages)});
  if (system && !conversation.empty() && conversation.front().role != "system") {
    conversation.insert(conversation.begin(), system_message(*system));
  }
  return conversation;
}

Request request_of(const Line& line, const Arguments& arguments, Task task) {
  json::object fields = fields_of(line);
  // Any other number might not be echoed digit for digit.
  if (take(fields, "id").is_double()) throw Error("id must be a string or a 64-bit integer");
  const json::value messages = take(fields, "messages");
  const json::value prompt = take(fields, "prompt");
  if (messages.is_null() == prompt.is_null()) throw Error(R"(it must have either "messages" or "prompt")");
  if (task == Task::kComplete && prompt.is_null()) {
    throw Error(R"(complete takes "prompt"; use chat for "messages")");
  }
  const GenerationOptions options = GenerationOptions::from_json({json::serialize(fields)});
  options.check();
  if (task == Task::kComplete) return {prompt_of(prompt), options};
  return {conversation_of(messages, prompt, arguments.system), options};
}

std::string result_of(const Line& line, const Reply& reply) {
  std::string object = reply.to_json().text;
  const json::object fields = fields_of(line);
  if (const json::value* id = fields.if_contains("id")) {
    object.insert(1, fmt::format("\"id\":{},", json::serialize(*id)));
  }
  return object + "\n";
}

// Counts replies on standard error.
class Tally {
 public:
  explicit Tally(size_t total) : total_(total) {}

  void add(const Reply& reply) {
    ++done_;
    tokens_ += reply.usage.completion_tokens;
  }

  void show_when_due() {
    if (status_.due()) show();
  }

  void show() {
    status_.show(fmt::format("{} of {} replies, {} tokens, {:.1f} tokens/s", done_, total_, tokens_,
                             static_cast<double>(tokens_) / status_.seconds()));
  }

 private:
  size_t total_;
  size_t done_ = 0;
  size_t tokens_ = 0;
  StatusLine status_;
};

}  // namespace

void answer_json_lines(const Arguments& arguments, Task task) {
  const std::string text = read_text(*arguments.jsonl);
  const std::vector<Line> lines = lines_of(text);
  for (const Line& line : lines) {  // What needs no model is reported before one is downloaded.
    try {
      request_of(line, arguments, task);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", line.name(), error.what()));
    }
  }
  LoadOptions load = arguments.load;
  load.defaults = arguments.generation;
  const LanguageModel model = LanguageModel::load(arguments.model, load);

  Tally tally(lines.size());
  const InterruptWatch watch;  // Ctrl-C then leaves only whole lines.
  model.run_batch({.size = lines.size(),
                   .request = [&](size_t index) { return request_of(lines[index], arguments, task); },
                   .deliver =
                       [&](size_t index, const Reply& reply) {
                         print_result(result_of(lines[index], reply));
                         tally.add(reply);
                       },
                   .name = [&](size_t index) { return lines[index].name(); },
                   .poll =
                       [&] {
                         if (watch.interrupted()) throw Interrupted();
                         tally.show_when_due();
                       }});
  tally.show();
}

}  // namespace rushlight::cli
