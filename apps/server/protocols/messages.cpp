// Anthropic's messages.

#include "protocols/blocks.h"
#include "protocols/conversation.h"
#include "protocols/options.h"
#include "replies.h"

namespace rushlight::server {
namespace {

void add_block(Conversation& conversation, const std::string& role, const json::object& block) {
  const auto type = get<std::string>(block, "type");
  if (type == "thinking") {
    conversation.reason(get<std::string>(block, "thinking"));
  } else if (type == "tool_use") {
    conversation.call(get<std::string>(block, "id"), get<std::string>(block, "name"),
                      object_at(block, "input"));
  } else if (type == "tool_result") {
    json::array content;
    if (get_or(block, "is_error", false))
      content.emplace_back("Error:");  // No template has a place for that.
    if (const json::value* given = find(block, "content")) content.push_back(*given);
    conversation.answer(get<std::string>(block, "tool_use_id"), content);
  } else if (type != "redacted_thinking") {
    conversation.say(role, block);
  }
}

std::vector<Message> messages_of(const json::object& body) {
  Conversation conversation;
  if (const json::value* system = find(body, "system"); system && *system != "" && *system != json::array()) {
    conversation.say("system", *system);
  }
  for (const json::value& message : array_at(body, "messages")) {
    const auto role = get<std::string>(message.get_object(), "role");
    const json::value& content = message.at("content");
    if (content.is_string()) {
      conversation.say(role, content);
      continue;
    }
    for (const json::value& block : content.get_array()) add_block(conversation, role, block.get_object());
  }
  return conversation.messages();
}

void set_tools(Options& options, const json::object& body) {
  json::array tools;
  for (const json::value& entry : array_at(body, "tools")) {
    const json::object& tool = entry.get_object();
    json::object function = {{"name", tool.at("name")}};
    if (const json::value* description = find(tool, "description")) function["description"] = *description;
    function["parameters"] = tool.at("input_schema");
    tools.push_back(json::object{{"type", "function"}, {"function", std::move(function)}});
  }
  if (!tools.empty()) options.assume("tools", tools);
  const json::object& choice = object_at(body, "tool_choice");
  if (choice.empty()) return;
  const auto type = get<std::string>(choice, "type");
  options.assume("tool_choice", json::value(type == "tool"  ? get<std::string>(choice, "name")
                                            : type == "any" ? "required"
                                                            : type));
  if (get_or(choice, "disable_parallel_tool_use", false)) options.assume("parallel_tool_calls", false);
}

GenerationOptions options_of(const Call& call) {
  Options options(call);
  options.alias("stop_sequences", "stop");
  set_tools(options, call.body);
  const json::object& output = object_at(call.body, "output_config");
  options.set_format(object_at(output, "format"), "output_config.format");
  options.set_format(object_at(call.body, "output_format"), "output_format");
  options.set_effort(find(output, "effort"));

  // In this API a model reasons only when asked to, and other clients expect text in the first block.
  const json::object& thinking = object_at(call.body, "thinking");
  if (!thinking.empty() || !call.served().options.defaults.enable_thinking) {
    options.assume("enable_thinking", get_or<std::string>(thinking, "type", "disabled") != "disabled");
  }
  options.set("thinking_budget", find(thinking, "budget_tokens"), "thinking.budget_tokens");
  return options.done();
}

json::object usage_of(const Replies& replies) {
  const Usage usage = replies.usage();
  json::object fields = {{"input_tokens", usage.prompt_tokens - usage.cached_tokens},
                         {"cache_read_input_tokens", usage.cached_tokens},
                         {"cache_creation_input_tokens", 0},
                         {"output_tokens", usage.completion_tokens}};
  if (replies.dropped_messages() > 0) fields["dropped_messages"] = replies.dropped_messages();
  return fields;
}

json::object ending_of(const Reply& reply) {
  if (!reply.stop_string.empty())
    return {{"stop_reason", "stop_sequence"}, {"stop_sequence", reply.stop_string}};
  const char* reason = reply.finish_reason == FinishReason::kLength      ? "max_tokens"
                       : reply.finish_reason == FinishReason::kToolCalls ? "tool_use"
                                                                         : "end_turn";
  return {{"stop_reason", reason}, {"stop_sequence", nullptr}};
}

class ContentWriter final : public BlockWriter {
 public:
  explicit ContentWriter(Events& events) : events_(events) {}

  json::array blocks;

 private:
  void open(Kind kind, const ToolCall& call) override {
    if (kind == Kind::kCall) {
      block_ = {{"type", "tool_use"}, {"id", call.id}, {"name", call.name}, {"input", json::object()}};
    } else if (kind == Kind::kReasoning) {
      block_ = {{"type", "thinking"}, {"thinking", ""}, {"signature", ""}};
    } else {
      block_ = {{"type", "text"}, {"text", ""}};
    }
    events_.add_named({{"type", "content_block_start"}, {"index", blocks.size()}, {"content_block", block_}});
  }

  void append(Kind kind, const std::string& piece) override {
    const json::object delta =
        kind == Kind::kCall   ? json::object{{"type", "input_json_delta"}, {"partial_json", piece}}
        : kind == Kind::kText ? json::object{{"type", "text_delta"}, {"text", piece}}
                              : json::object{{"type", "thinking_delta"}, {"thinking", piece}};
    events_.add_named({{"type", "content_block_delta"}, {"index", blocks.size()}, {"delta", delta}});
  }

  void close(Kind kind, const std::string& content, bool) override {
    events_.add_named({{"type", "content_block_stop"}, {"index", blocks.size()}});
    if (kind != Kind::kCall) {
      block_[kind == Kind::kText ? "text" : "thinking"] = content;
    } else if (!events_.on()) {
      block_["input"] = parse_object(content, "the call's input");
    }
    blocks.push_back(std::move(block_));
  }

  Events& events_;
  json::object block_;
};

}  // namespace

void create_message(Call& call) {
  const auto& model = call.acquire<LanguageModel>();
  if (array_at(call.body, "messages").back().at("role") == "assistant") {
    refuse_field("messages", "ends with the assistant's turn, and this server cannot continue one");
  }
  Replies replies(call, model, {{messages_of(call.body), options_of(call)}});
  json::object message = {{"id", fresh_id("msg_")},   {"type", "message"},
                          {"role", "assistant"},      {"model", call.served().name},
                          {"content", json::array()}, {"stop_reason", nullptr},
                          {"stop_sequence", nullptr}, {"usage", usage_of(replies)}};
  Events events(call);
  ContentWriter writer(events);
  const auto on_end = [&](size_t, const Reply& reply) {
    if (!events.on()) writer.write(reply);
    writer.finish(reply);
    const json::object ending = ending_of(reply);
    for (const auto& [key, value] : ending) message[key] = value;
    message["content"] = std::move(writer.blocks);
    message["usage"] = usage_of(replies);
    events.add_named({{"type", "message_delta"}, {"delta", ending}, {"usage", message["usage"]}});
    events.add_named({{"type", "message_stop"}});
  };
  events.add_named({{"type", "message_start"}, {"message", message}});
  events.run(
      [&] { replies.follow(events, [&](size_t, const Delta& delta) { writer.write(delta); }, on_end); },
      [&](const HttpError& error) { events.add_named(error.anthropic_shape()); });
  if (!events.on()) call.respond(message);
}

void count_tokens(Call& call) {
  const auto& model = call.acquire<LanguageModel>();
  call.respond(json::object{{"input_tokens", model.count_tokens(messages_of(call.body), options_of(call))}});
}

}  // namespace rushlight::server
