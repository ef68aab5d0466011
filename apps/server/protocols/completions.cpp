// OpenAI's chat completions and completions, which differ only in what a choice looks like.

#include "protocols/logprobs.h"
#include "protocols/options.h"
#include "replies.h"

namespace rushlight::server {
namespace {

struct Shape {
  const char* id_prefix;
  const char* whole_object;
  const char* chunk_object;
  // A choice's own fields, from a delta or from the whole reply. A stream begins with an empty delta.
  std::function<json::object(size_t index, const Delta&, bool whole, bool first)> choice;
};

Options options_of(const Call& call) {
  Options options(call);
  if (!array_at(call.body, "tools").empty()) options.alias("tools", "tools");
  options.alias("tool_choice", "tool_choice");
  options.alias("max_completion_tokens", "max_tokens");
  options.alias("n_predict", "max_tokens");
  options.alias("repeat_penalty", "repetition_penalty");
  options.alias("repeat_last_n", "repetition_window");
  options.set_format(object_at(call.body, "response_format"), "response_format");
  return options;
}

json::object usage_of(const Replies& replies) {
  const Usage usage = replies.usage();
  json::object fields = {
      {"prompt_tokens", usage.prompt_tokens},
      {"completion_tokens", usage.completion_tokens},
      {"total_tokens", usage.prompt_tokens + usage.completion_tokens},
      {"prompt_tokens_details", json::object{{"cached_tokens", usage.cached_tokens}}},
      {"completion_tokens_details", json::object{{"reasoning_tokens", usage.reasoning_tokens}}}};
  if (replies.dropped_messages() > 0) fields["dropped_messages"] = replies.dropped_messages();
  return fields;
}

json::object reasoning_and_calls(const Delta& delta, bool whole) {
  json::object fields;
  if (!delta.reasoning.empty()) fields["reasoning_content"] = delta.reasoning;
  if (delta.tool_calls.empty()) return fields;
  json::array& calls = fields["tool_calls"].emplace_array();
  for (const ToolCall& piece : delta.tool_calls) {
    json::object call = {{"function", json::object{{"arguments", piece.arguments}}}};
    if (!whole) call["index"] = piece.index;
    if (!piece.id.empty()) {
      call["id"] = piece.id;
      call["type"] = "function";
      call["function"].get_object()["name"] = piece.name;
    }
    calls.push_back(std::move(call));
  }
  return fields;
}

void answer(Call& call, Replies& replies, const Shape& shape) {
  Events events(call);
  const json::object& stream_options = object_at(call.body, "stream_options");
  const bool ends_with_usage = get_or(stream_options, "include_usage", false);
  const bool always_has_usage = ends_with_usage && get_or(stream_options, "continuous_usage_stats", false);
  const json::object head = {{"id", fresh_id(shape.id_prefix)},
                             {"object", events.on() ? shape.chunk_object : shape.whole_object},
                             {"created", std::time(nullptr)},
                             {"model", call.served().name}};
  const auto wrap = [&](json::array choices, bool with_usage) {
    json::object wrapped = head;
    wrapped["choices"] = std::move(choices);
    if (with_usage || ends_with_usage)
      wrapped["usage"] = with_usage ? json::value(usage_of(replies)) : json::value();
    return wrapped;
  };

  json::array choices;
  const auto add = [&](size_t index, json::object choice, const json::value& finish_reason) {
    choice["index"] = index;
    choice["finish_reason"] = finish_reason;
    choices.push_back(std::move(choice));
    if (events.on()) events.add(wrap(std::exchange(choices, {}), always_has_usage));
  };
  const auto on_delta = [&](size_t index, const Delta& delta) {
    if (delta.text.empty() && delta.reasoning.empty() && delta.tool_calls.empty() && delta.logprobs.empty())
      return;
    add(index, shape.choice(index, delta, false, false), nullptr);
  };
  const auto on_end = [&](size_t index, const Reply& reply) {
    add(index, events.on() ? shape.choice(index, {}, false, false) : shape.choice(index, reply, true, true),
        json::value(to_string(reply.finish_reason)));
  };
  events.run(
      [&] {
        for (size_t index = 0; events.on() && index < replies.size(); ++index) {
          add(index, shape.choice(index, {}, false, true), nullptr);
        }
        replies.follow(events, on_delta, on_end);
        if (ends_with_usage) events.add(wrap({}, true));
        events.add_line("data: [DONE]");
      },
      [&](const HttpError& error) { events.add(error.openai_shape()); });
  if (!events.on()) call.respond(wrap(std::move(choices), true));
}

}  // namespace

void chat(Call& call) {
  const auto& model = call.acquire<LanguageModel>();
  Options options = options_of(call);
  options.set_reasoning_effort(find(call.body, "reasoning_effort"));
  if (get_or(call.body, "logprobs", false)) {
    options.assume("logprobs", get_or(call.body, "top_logprobs", 0));
  } else if (get_or(call.body, "top_logprobs", 0) > 0) {
    refuse_field("top_logprobs", "needs logprobs to be true");
  }
  Replies replies(call, model, {{messages_from_json(to_text(call.body["messages"])), options.done()}},
                  get_or(call.body, "n", 1));

  const auto choice = [&](size_t, const Delta& delta, bool whole, bool first) {
    json::object message = reasoning_and_calls(delta, whole);
    if (first) message["role"] = "assistant";
    if (first || !delta.text.empty()) message["content"] = delta.text;
    if (whole && delta.text.empty() && !delta.tool_calls.empty()) message["content"] = nullptr;
    json::value logprobs;
    if (!delta.logprobs.empty()) {
      logprobs = json::object{{"content", list_logprobs(model.tokenizer(), delta.logprobs)}};
    }
    return json::object{{whole ? "message" : "delta", std::move(message)}, {"logprobs", std::move(logprobs)}};
  };
  answer(call, replies, {"chatcmpl-", "chat.completion", "chat.completion.chunk", choice});
}

void complete(Call& call) {
  const auto& model = call.acquire<LanguageModel>();
  const bool echoes = get_or(call.body, "echo", false);
  if (echoes && find(call.body, "logprobs")) refuse_field("echo", "cannot be combined with logprobs");
  Options options = options_of(call);
  options.alias("logprobs", "logprobs");
  const std::vector<Prompt> prompts = texts_or_tokens(call.body, "prompt");
  const int copies = get_or(call.body, "n", 1);
  call.places.hold(prompts.size() * copies);
  const GenerationOptions generation = options.done();
  std::vector<Request> requests;
  requests.reserve(prompts.size());
  for (const Prompt& prompt : prompts) requests.push_back({prompt, generation});
  Replies replies(call, model, std::move(requests), copies);

  const Tokenizer tokenizer = model.tokenizer();
  const auto prompt_text = [&](size_t index) {
    const Prompt& prompt = prompts[index / copies];
    const auto* text = std::get_if<std::string>(&prompt);
    return text ? *text : tokenizer.decode(std::get<std::vector<Token>>(prompt));
  };
  std::vector<size_t> offsets(replies.size());
  const auto choice = [&](size_t index, const Delta& delta, bool whole, bool first) {
    if (first && generation.logprobs) offsets[index] = count_characters(prompt_text(index));
    json::object fields = reasoning_and_calls(delta, whole);
    fields["text"] = first && echoes ? prompt_text(index) + delta.text : delta.text;
    fields["logprobs"] = nullptr;
    if (!delta.logprobs.empty())
      fields["logprobs"] = tabulate_logprobs(tokenizer, delta.logprobs, offsets[index]);
    return fields;
  };
  answer(call, replies, {"cmpl-", "text_completion", "text_completion", choice});
}

}  // namespace rushlight::server
