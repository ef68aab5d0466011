#include "rushlight/reply.h"

#include <ranges>

#include "tasks/generation.h"

namespace rushlight {
namespace {

static_assert(std::ranges::input_range<ReplyStream>);

json::array logprobs_to_json(const std::vector<TokenLogprob>& logprobs) {
  json::array list;
  for (const TokenLogprob& entry : logprobs) {
    list.push_back(
        {{"token_id", entry.token_id}, {"logprob", entry.logprob}, {"top", logprobs_to_json(entry.top)}});
  }
  return list;
}

// In OpenAI's shapes: a piece has an index, and only the first piece of a call has its id and name.
json::array calls_to_json(const std::vector<ToolCall>& calls, bool are_pieces) {
  json::array list;
  for (const ToolCall& call : calls) {
    json::object entry;
    json::object function;
    if (are_pieces) entry["index"] = call.index;
    if (!call.id.empty()) {
      entry["id"] = call.id;
      entry["type"] = "function";
      function["name"] = call.name;
    }
    function["arguments"] = call.arguments;
    entry["function"] = std::move(function);
    list.push_back(std::move(entry));
  }
  return list;
}

json::object fields_of(const Delta& delta, bool is_whole) {
  return {{"text", delta.text},
          {"reasoning", delta.reasoning},
          {"tool_calls", calls_to_json(delta.tool_calls, !is_whole)},
          {"raw_text", delta.raw_text},
          {"token_ids", json::array(delta.token_ids.begin(), delta.token_ids.end())},
          {"logprobs", logprobs_to_json(delta.logprobs)}};
}

}  // namespace

std::string_view to_string(FinishReason reason) {
  switch (reason) {
    case FinishReason::kStop:
      return "stop";
    case FinishReason::kLength:
      return "length";
    case FinishReason::kToolCalls:
      return "tool_calls";
    case FinishReason::kCancelled:
      break;
  }
  return "cancelled";
}

Json Delta::to_json() const { return {to_json_text(fields_of(*this, false))}; }

Json Reply::to_json() const {
  json::object fields = fields_of(*this, true);
  fields["finish_reason"] = to_string(finish_reason);
  fields["stop_string"] = stop_string.empty() ? json::value() : json::value(stop_string);
  fields["usage"] = {
      {"prompt_tokens", usage.prompt_tokens},         {"cached_tokens", usage.cached_tokens},
      {"completion_tokens", usage.completion_tokens}, {"reasoning_tokens", usage.reasoning_tokens},
      {"prompt_seconds", usage.prompt_seconds},       {"completion_seconds", usage.completion_seconds}};
  fields["dropped_messages"] = dropped_messages;
  // The answer goes in as it was written, so that its numbers keep every digit, but on one line.
  std::string value = parsed.text.empty() ? "null" : parsed.text;
  std::erase_if(value, [](char byte) { return byte == '\n' || byte == '\r'; });
  std::string text = to_json_text(fields);
  return {std::move(text.insert(text.size() - 1, R"(,"parsed":)" + value))};
}

ReplyStream::ReplyStream(std::shared_ptr<Generation> generation, std::shared_ptr<const void> model)
    : generation_(std::move(generation)), model_(std::move(model)) {}

ReplyStream& ReplyStream::operator=(ReplyStream&& other) noexcept {
  ReplyStream taken(std::move(other));
  generation_.swap(taken.generation_);
  model_.swap(taken.model_);
  return *this;
}

ReplyStream::~ReplyStream() { cancel(); }

std::optional<Delta> ReplyStream::next() { return generation_->next(); }

bool ReplyStream::wait(std::chrono::milliseconds timeout) const { return generation_->wait(timeout); }

Reply ReplyStream::finish(const Poll& poll) { return generation_->finish(poll); }

void ReplyStream::on_delta(std::function<void()> ready) {
  generation_->watch(WatchedJob::Event::kNews, std::move(ready));
}

void ReplyStream::on_end(std::function<void()> ready) {
  generation_->watch(WatchedJob::Event::kEnd, std::move(ready));
}

void ReplyStream::cancel() const {
  if (generation_) generation_->cancelled = true;
}

int ReplyStream::dropped_messages() const { return generation_->dropped_messages(); }

Usage ReplyStream::usage() const { return generation_->usage(); }

}  // namespace rushlight
