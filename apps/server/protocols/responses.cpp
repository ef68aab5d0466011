// OpenAI's Responses, with nothing stored: a request carries its whole conversation.

#include "protocols/blocks.h"
#include "protocols/conversation.h"
#include "protocols/logprobs.h"
#include "protocols/options.h"
#include "replies.h"

namespace rushlight::server {
namespace {

// To the model, a function in a namespace is "namespace.name".
std::string qualified(const std::string& space, const json::object& function) {
  return (space.empty() ? "" : space + ".") + get<std::string>(function, "name");
}

struct Tools {
  explicit Tools(const json::array& given) {
    for (const json::value& entry : given) {
      const json::object& tool = entry.get_object();
      if (tool.at("type") == "function") add("", tool);
      for (const json::value& inner : array_at(tool, "tools"))
        add(get<std::string>(tool, "name"), inner.get_object());
    }
  }

  void add(const std::string& space, const json::object& tool) {
    json::object function = {{"name", qualified(space, tool)}};
    for (const char* key : {"description", "parameters"}) {
      if (const json::value* value = find(tool, key)) function[key] = *value;
    }
    functions.push_back(json::object{{"type", "function"}, {"function", std::move(function)}});
    if (!space.empty()) namespaces[qualified(space, tool)] = space;
  }

  json::array functions;                          // In the shape of chat completions.
  std::map<std::string, std::string> namespaces;  // By qualified name.
};

void add_item(Conversation& conversation, const json::object& item) {
  const auto type = get_or<std::string>(item, "type", "message");
  if (type == "message") {
    conversation.say(get<std::string>(item, "role"), require(item, "content"));
  } else if (type == "function_call") {
    conversation.call(get<std::string>(item, "call_id"),
                      qualified(get_or<std::string>(item, "namespace", ""), item),
                      require(item, "arguments"));
  } else if (type == "function_call_output") {
    conversation.answer(get<std::string>(item, "call_id"), require(item, "output"));
  } else {
    for (const json::value& part :
         array_at(item, array_at(item, "content").empty() ? "summary" : "content")) {
      conversation.reason(get<std::string>(part.get_object(), "text"));
    }
  }
}

std::vector<Message> messages_of(const json::object& body) {
  Conversation conversation;
  if (!get_or<std::string>(body, "instructions", "").empty())
    conversation.say("system", body.at("instructions"));
  if (const json::array* items = body.at("input").if_array()) {
    for (const json::value& item : *items) add_item(conversation, item.get_object());
  } else {
    conversation.say("user", body.at("input"));
  }
  return conversation.messages();
}

GenerationOptions options_of(const Call& call, const Tools& tools) {
  const json::object& body = call.body;
  Options options(call);
  options.alias("max_output_tokens", "max_tokens");
  options.set_format(object_at(object_at(body, "text"), "format"), "text.format");
  options.set_reasoning_effort(find(object_at(body, "reasoning"), "effort"));
  if (find(body, "truncation")) options.assume("truncate", body.at("truncation") == "auto");
  if (!tools.functions.empty()) options.assume("tools", tools.functions);
  if (const json::value* choice = find(body, "tool_choice")) {
    options.assume("tool_choice", choice->is_object() ? choice->at("name") : *choice);
  }
  const int alternatives = get_or(body, "top_logprobs", 0);
  if (alternatives > 0 ||
      std::ranges::count(array_at(body, "include"), json::value("message.output_text.logprobs")) > 0) {
    options.assume("logprobs", alternatives);
  }
  return options.done();
}

json::object usage_of(const Replies& replies) {
  const Usage usage = replies.usage();
  json::object fields = {
      {"input_tokens", usage.prompt_tokens},
      {"input_tokens_details",
       json::object{{"cached_tokens", usage.cached_tokens}, {"cache_write_tokens", 0}}},
      {"output_tokens", usage.completion_tokens},
      {"output_tokens_details", json::object{{"reasoning_tokens", usage.reasoning_tokens}}},
      {"total_tokens", usage.prompt_tokens + usage.completion_tokens}};
  if (replies.dropped_messages() > 0) fields["dropped_messages"] = replies.dropped_messages();
  return fields;
}

// It repeats the request's settings.
json::object new_response(const Call& call) {
  json::object response = {{"id", fresh_id("resp_")},
                           {"object", "response"},
                           {"created_at", std::time(nullptr)},
                           {"model", call.served().name},
                           {"status", "in_progress"},
                           {"output", json::array()},
                           {"error", nullptr},
                           {"incomplete_details", nullptr},
                           {"usage", nullptr},
                           {"store", false},
                           {"tools", json::array()},
                           {"tool_choice", "auto"},
                           {"parallel_tool_calls", true}};
  for (const char* key : {"instructions", "max_output_tokens", "metadata", "parallel_tool_calls", "reasoning",
                          "temperature", "text", "tool_choice", "tools", "top_p", "truncation"}) {
    if (const json::value* value = find(call.body, key)) response[key] = *value;
  }
  return response;
}

class ResponseWriter final : public BlockWriter {
 public:
  ResponseWriter(Call& call, Events& events, const Tools& tools, Tokenizer tokenizer)
      : response(new_response(call)), events_(events), tools_(tools), tokenizer_(std::move(tokenizer)) {
    emit("created", {{"response", response}});
    emit("in_progress", {{"response", response}});
  }

  void take(const Delta& delta) {
    for (json::value& entry : list_logprobs(tokenizer_, delta.logprobs))
      logprobs_.push_back(std::move(entry));
    write(delta);
  }

  void end(const std::string& status) {
    response["status"] = status;
    emit(status, {{"response", response}});
  }

  json::object response;

 private:
  json::array& output() { return response["output"].get_array(); }

  void emit(const std::string& type, json::object event) {
    event["type"] = "response." + type;
    event["sequence_number"] = sequence_++;
    events_.add_named(event);
  }

  void emit_item(const std::string& type) {
    emit(type, {{"output_index", output().size()}, {"item", item_}});
  }

  void emit_within(Kind kind, const std::string& type, json::object event) {
    event["item_id"] = item_["id"];
    event["output_index"] = output().size();
    if (kind != Kind::kCall) event["content_index"] = 0;
    emit(type, std::move(event));
  }

  static std::string stem(Kind kind) {
    return kind == Kind::kCall   ? "function_call_arguments"
           : kind == Kind::kText ? "output_text"
                                 : "reasoning_text";
  }

  static json::object part_of(Kind kind, const std::string& text, const json::array& logprobs) {
    if (kind == Kind::kReasoning) return {{"type", stem(kind)}, {"text", text}};
    return {{"type", stem(kind)}, {"text", text}, {"annotations", json::array()}, {"logprobs", logprobs}};
  }

  json::object call_item(const ToolCall& call) const {
    json::object item = {{"id", fresh_id("fc_")},
                         {"type", "function_call"},
                         {"call_id", call.id},
                         {"name", call.name},
                         {"arguments", ""}};
    if (const auto space = tools_.namespaces.find(call.name); space != tools_.namespaces.end()) {
      item["namespace"] = space->second;
      item["name"] = call.name.substr(space->second.size() + 1);
    }
    return item;
  }

  void open(Kind kind, const ToolCall& call) override {
    if (kind == Kind::kCall) {
      item_ = call_item(call);
    } else if (kind == Kind::kText) {
      item_ = {
          {"id", fresh_id("msg_")}, {"type", "message"}, {"role", "assistant"}, {"content", json::array()}};
    } else {
      item_ = {{"id", fresh_id("rs_")},
               {"type", "reasoning"},
               {"summary", json::array()},
               {"content", json::array()}};
    }
    item_["status"] = "in_progress";
    emit_item("output_item.added");
    if (kind != Kind::kCall) emit_within(kind, "content_part.added", {{"part", part_of(kind, "", {})}});
  }

  void append(Kind kind, const std::string& piece) override {
    json::object event = {{"delta", piece}};
    if (kind == Kind::kText) {
      event["logprobs"] =
          json::array(logprobs_.begin() + std::exchange(logprobs_sent_, logprobs_.size()), logprobs_.end());
    }
    emit_within(kind, stem(kind) + ".delta", std::move(event));
  }

  void close(Kind kind, const std::string& content, bool whole) override {
    if (kind == Kind::kCall) {
      item_["arguments"] = content;
      if (whole) emit_within(kind, stem(kind) + ".done", {{"arguments", content}, {"name", item_["name"]}});
    } else {
      json::array logprobs;
      if (kind == Kind::kText) logprobs.swap(logprobs_);
      logprobs_sent_ = 0;
      const json::object part = part_of(kind, content, logprobs);
      item_["content"].get_array().push_back(part);
      emit_within(kind, stem(kind) + ".done", {{"text", content}, {"logprobs", logprobs}});
      emit_within(kind, "content_part.done", {{"part", part}});
    }
    item_["status"] = whole ? "completed" : "incomplete";
    emit_item("output_item.done");
    output().push_back(std::move(item_));
  }

  Events& events_;
  const Tools& tools_;
  Tokenizer tokenizer_;
  json::object item_;
  json::array logprobs_;  // Since the last text closed.
  size_t logprobs_sent_ = 0;
  int sequence_ = 0;
};

}  // namespace

void create_response(Call& call) {
  const auto& model = call.acquire<LanguageModel>();
  const Tools tools(array_at(call.body, "tools"));
  Replies replies(call, model, {{messages_of(call.body), options_of(call, tools)}});
  Events events(call);
  ResponseWriter writer(call, events, tools, model.tokenizer());
  const auto on_end = [&](size_t, const Reply& reply) {
    if (!events.on()) writer.take(reply);
    writer.finish(reply);
    writer.response["usage"] = usage_of(replies);
    const bool cut = reply.finish_reason == FinishReason::kLength;
    if (cut) writer.response["incomplete_details"] = json::object{{"reason", "max_output_tokens"}};
    writer.end(cut ? "incomplete" : "completed");
  };
  events.run([&] { replies.follow(events, [&](size_t, const Delta& delta) { writer.take(delta); }, on_end); },
             [&](const HttpError& error) {
               writer.response["error"] = {{"code", "server_error"}, {"message", valid_utf8(error.what())}};
               writer.end("failed");
             });
  if (!events.on()) call.respond(writer.response);
}

}  // namespace rushlight::server
