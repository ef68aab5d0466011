#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <utility>

#include "commands.h"
#include "console.h"
#include "input.h"
#include "json_lines.h"
#include "line_editor.h"
#include "rushlight/language_model.h"

// The commands that write replies: chat and complete.
namespace rushlight::cli {
namespace {

constexpr std::string_view kHelp =
    "/clear  starts over\n"
    "/image  FILE adds an image to your next message\n"
    "/exit   leaves, as does Ctrl-D\n"
    "/help   shows this\n"
    "Ctrl-C stops a reply. A line that ends in a backslash goes on in the next.";

// One word after a slash. A path such as /etc/hosts is a message.
bool looks_like_command(std::string_view text) {
  return text.starts_with('/') && std::ranges::all_of(text.substr(1), [](unsigned char letter) {
           return std::isalnum(letter) || letter == '?' || letter == '-' || letter == '_';
         });
}

// As it is typed, or as a terminal writes a file that is dropped on it: quoted, or with backslashes.
std::string path_of(std::string_view typed) {
  typed.remove_prefix(std::min(typed.find_first_not_of(' '), typed.size()));
  typed = typed.substr(0, typed.find_last_not_of(' ') + 1);
  if (typed.empty()) throw Error("/image needs the path of a file");
  if (typed.size() > 1 && typed.front() == typed.back() && (typed.front() == '\'' || typed.front() == '"')) {
    constexpr std::string_view kApostrophe = R"('\'')";  // As it is written between single quotes.
    std::string path(typed.substr(1, typed.size() - 2));
    for (size_t at = 0; (at = path.find(kApostrophe, at)) != path.npos; ++at) {
      path.erase(at + 1, kApostrophe.size() - 1);
    }
    return path;
  }
  const char* home = typed.starts_with("~/") ? std::getenv("HOME") : nullptr;
  std::string path = home ? home : "";
  for (size_t at = home ? 1 : 0; at < typed.size(); ++at) {
    path += typed[typed[at] == '\\' && at + 1 < typed.size() ? ++at : at];
  }
  return path;
}

void attach(const LanguageModel& model, std::vector<Image>& images, std::string_view typed) try {
  const Image image = Image::from_file(path_of(typed));
  model.render({user_message({image}, "")});  // A model that cannot see says so now.
  images.push_back(image);
  print_note(fmt::format("An image of {} x {} goes with your next message.", image.width(), image.height()));
} catch (const Error& error) {
  print_error(error.what());
}

std::string describe(const Reply& reply) {
  const Usage& usage = reply.usage;
  std::string text = fmt::format("prompt: {} tokens", usage.prompt_tokens);
  if (usage.cached_tokens > 0) text += fmt::format(" ({} cached)", usage.cached_tokens);
  if (usage.completion_tokens > 0) {
    text +=
        fmt::format(", {:.1f} tokens/s", (usage.prompt_tokens - usage.cached_tokens) / usage.prompt_seconds);
  }
  text += fmt::format("; reply: {} tokens", usage.completion_tokens);
  if (usage.completion_tokens > 1) {
    text += fmt::format(", {:.1f} tokens/s", (usage.completion_tokens - 1) / usage.completion_seconds);
  }
  if (reply.finish_reason == FinishReason::kLength) text += "; cut off at the token limit";
  if (reply.finish_reason == FinishReason::kCancelled) text += "; stopped";
  return text;
}

// A line of JSON for each. A tool's name has nothing that needs an escape.
std::string lines_of(const std::vector<ToolCall>& calls) {
  std::string lines;
  for (ToolCall call : calls) {
    std::erase_if(call.arguments, [](char byte) { return byte == '\n' || byte == '\r'; });
    lines += fmt::format("{{\"name\": \"{}\", \"arguments\": {}}}\n", call.name, call.arguments);
  }
  return lines;
}

// Prints a reply as it is written, until it ends or Ctrl-C stops it. Reasoning is not part of the result.
Reply show(ReplyStream stream, bool as_json) {
  if (const int dropped = stream.dropped_messages(); dropped > 0) {
    print_note(fmt::format("The context is full: the {} oldest messages were dropped.", dropped));
  }
  const InterruptWatch watch;
  bool in_thought = false;
  while (true) {
    if (watch.interrupted()) stream.cancel();
    if (!stream.wait(std::chrono::milliseconds(50))) continue;
    const std::optional<Delta> delta = stream.next();
    if (!delta) break;
    if (as_json) continue;
    if (!delta->reasoning.empty()) print_aside(delta->reasoning);
    in_thought = in_thought || !delta->reasoning.empty();
    if (!delta->text.empty() && std::exchange(in_thought, false)) print_note("\n");
    print_result(delta->text);
  }
  if (in_thought) print_note("\n");
  Reply reply = stream.finish();
  const bool line_open = reply.text.empty() ? reply.tool_calls.empty() : !reply.text.ends_with('\n');
  print_result(as_json ? reply.to_json().text + "\n" : (line_open ? "\n" : "") + lines_of(reply.tool_calls));
  print_note(describe(reply));
  return reply;
}

void show_once(ReplyStream stream, bool as_json) {
  if (show(std::move(stream), as_json).finish_reason == FinishReason::kCancelled) throw Interrupted();
  if (poll_input(0) == PipedInput::kWaiting) {
    throw Error("piped text came too late to be in the prompt; put it in a file first, or leave out -p");
  }
}

void converse(const LanguageModel& model, const std::vector<Message>& opening, std::vector<Image> images,
              const Arguments& arguments) {
  GenerationOptions options = arguments.generation;
  options.truncate = options.truncate.value_or(true);
  std::vector<Message> messages = opening;
  messages.push_back(user_message(images, "Hello"));
  model.render(messages, options);  // A bad option or template fails now, not after the first message.
  messages.pop_back();

  print_note(fmt::format(
      "{} ({}, {} threads)\nCtrl-C stops a reply, /help lists the commands, and /exit or Ctrl-D leaves.",
      arguments.model, model.backend(), model.threads()));
  LineEditor editor({"/clear", "/exit", "/help", "/image"});
  for (std::optional<std::string> text; (text = editor.read_message()) && *text != "/exit";) {
    if (constexpr std::string_view kImage = "/image "; (*text + ' ').starts_with(kImage)) {
      attach(model, images, text->substr(kImage.size() - 1));
      continue;
    }
    if (*text == "/clear") {
      messages = opening;
      images.clear();
    } else if (*text == "/help") {
      print_note(kHelp);
    } else if (looks_like_command(*text)) {
      print_error(fmt::format("there is no command {}; /help lists them", *text));
    }
    if (text->empty() || looks_like_command(*text)) continue;
    messages.push_back(user_message(std::exchange(images, {}), *text));
    try {
      const Reply reply = show(model.chat_stream(messages, options), arguments.json);
      // Forgetting dropped turns keeps the prompt's start, and so its cache, until the context fills again.
      const auto first_turn = messages.begin() + std::ssize(opening);
      messages.erase(first_turn, first_turn + reply.dropped_messages);
      reply.text.empty() ? messages.pop_back() : messages.push_back(assistant_message(reply.text));
    } catch (const Error& error) {
      print_error(error.what());
      messages.pop_back();
    }
  }
}

void check_output(const Arguments& arguments) {
  if (arguments.generation.logprobs && !arguments.json) {
    throw WrongUsage("--logprobs are shown only with --json");
  }
}

// What to do with text that is piped in beside -p.
enum class Piped { kJoin, kRefuse };

std::string prompt_of(const Arguments& arguments, Piped both) {
  const bool given = arguments.prompt && *arguments.prompt != "-";
  // A script may pass -p and leave an idle pipe open, so the wait for that is short.
  constexpr int kPipeMilliseconds = 200;
  const PipedInput piped = given ? poll_input(kPipeMilliseconds) : PipedInput::kWaiting;
  if (piped == PipedInput::kSilent)
    print_note("Standard input is silent, so -p is used alone. With -p -, it is waited for.");
  std::string prompt = piped == PipedInput::kWaiting ? read_prompt() : "";
  if (given && !prompt.empty()) {
    if (both == Piped::kRefuse) throw WrongUsage("give the text with -p or on standard input, not both");
    prompt += "\n\n";
  }
  if (given) prompt += *arguments.prompt;
  if (prompt.empty()) throw Error("the prompt is empty; give one with -p or on standard input");
  return prompt;
}

}  // namespace

void run_chat(const Arguments& arguments) {
  if (arguments.jsonl && !arguments.images.empty())
    throw WrongUsage("with --jsonl, images go in each line's messages, not in --image");
  if (arguments.jsonl) return answer_json_lines(arguments, Task::kChat);
  check_output(arguments);
  std::vector<Image> images;
  std::ranges::transform(arguments.images, std::back_inserter(images), Image::from_file);
  std::vector<Message> messages;
  if (arguments.system) messages.push_back(system_message(*arguments.system));
  const bool once = arguments.prompt || !isatty(STDIN_FILENO);
  if (once) messages.push_back(user_message(images, prompt_of(arguments, Piped::kJoin)));
  const LanguageModel model = LanguageModel::load(arguments.model, arguments.load);
  if (!once) return converse(model, messages, std::move(images), arguments);
  show_once(model.chat_stream(messages, arguments.generation), arguments.json);
}

void run_complete(const Arguments& arguments) {
  if (arguments.jsonl) return answer_json_lines(arguments, Task::kComplete);
  check_output(arguments);
  const std::string prompt = prompt_of(arguments, Piped::kRefuse);
  const LanguageModel model = LanguageModel::load(arguments.model, arguments.load);
  show_once(model.complete_stream(prompt, arguments.generation), arguments.json);
}

}  // namespace rushlight::cli
