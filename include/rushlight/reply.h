#pragma once

#include <chrono>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rushlight/types.h"

namespace rushlight {

enum class FinishReason {
  kStop,       // The model ended its turn, or wrote a stop string.
  kLength,     // It reached `max_tokens` or the end of the context.
  kToolCalls,  // It ended its turn after calling tools.
  kCancelled,
};

std::string_view to_string(FinishReason reason);

// In the model's own distribution, before penalties, temperature and cut-offs.
struct TokenLogprob {
  Token token_id = 0;
  float logprob = 0;
  std::vector<TokenLogprob> top;  // The likeliest tokens at this position, best first.
  bool operator==(const TokenLogprob&) const = default;
};

struct Usage {
  int prompt_tokens = 0;
  int cached_tokens = 0;          // Of the prompt's, those that were not computed again.
  int completion_tokens = 0;      // The token that ends the turn counts.
  int reasoning_tokens = 0;       // Of the completion's.
  double prompt_seconds = 0;      // From the request to its first token,
  double completion_seconds = 0;  // and from there to its last.
};

// A call of a tool. In a delta, a piece of one: only the first piece has the id and the name.
struct ToolCall {
  int index = 0;  // Among the reply's calls.
  std::string id;
  std::string name;
  std::string arguments;  // A JSON object, once its pieces are joined.
  bool operator==(const ToolCall&) const = default;
};

// What a reply has gained. The text is whole UTF-8 characters, and may lag behind the tokens.
struct Delta {
  std::string text;
  std::string reasoning;
  std::vector<ToolCall> tool_calls;
  std::string raw_text;  // The text, the reasoning and the calls as the model wrote them, markers included.
  std::vector<Token> token_ids;
  std::vector<TokenLogprob> logprobs;  // One for each token, if they were asked for.

  Json to_json() const;
};

// All the deltas joined, and how they ended. A tool call that was cut short is left out.
struct Reply : Delta {
  FinishReason finish_reason = FinishReason::kStop;
  std::string stop_string;  // The one that ended it, if any.
  Json parsed;              // With `json_schema`, the answer alone. Empty unless it is whole.
  Usage usage;
  int dropped_messages = 0;  // By `truncate`.

  Json to_json() const;
};

class Generation;

// A reply as it is written. Dropping the stream cancels it. One thread reads it; any may cancel it.
class ReplyStream {
 public:
  explicit ReplyStream(std::shared_ptr<Generation> generation, std::shared_ptr<const void> model);
  ReplyStream(ReplyStream&&) noexcept = default;
  ReplyStream& operator=(ReplyStream&& other) noexcept;
  ~ReplyStream();

  // Waits for the next delta. There is none once the reply has ended.
  std::optional<Delta> next();
  // Whether `next` would now return at once, waiting up to `timeout` for that.
  bool wait(std::chrono::milliseconds timeout) const;
  // Waits for the end, and returns the whole reply.
  Reply finish(const Poll& poll = {});
  // For event loops: calls `ready` once, as soon as `next` (or for `on_end`, `finish`) would return at once.
  // It may run on the engine's thread, so it must only signal: never block, throw or use the stream.
  // A stream holds one such call at a time.
  void on_delta(std::function<void()> ready);
  void on_end(std::function<void()> ready);
  // Ends the reply within a step. Safe in a signal handler.
  void cancel() const;
  // How many old messages `truncate` left out of the prompt.
  int dropped_messages() const;
  // So far, which may be further than has been read.
  Usage usage() const;

  struct Iterator {
    using value_type = Delta;
    using difference_type = std::ptrdiff_t;

    ReplyStream* stream = nullptr;
    std::optional<Delta> delta;

    const Delta& operator*() const { return *delta; }
    const Delta* operator->() const { return &*delta; }
    Iterator& operator++() {
      delta = stream->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return !delta; }
  };
  Iterator begin() { return {this, next()}; }
  std::default_sentinel_t end() const { return {}; }

 private:
  std::shared_ptr<Generation> generation_;
  std::shared_ptr<const void> model_;  // A stream keeps its model loaded.
};

}  // namespace rushlight
