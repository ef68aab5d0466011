#pragma once

#include <deque>
#include <set>

#include "base/utf8.h"
#include "engine/sampler.h"
#include "rushlight/options.h"
#include "tasks/stop_strings.h"
#include "tasks/watched_job.h"
#include "text/tokenizer/pipeline.h"

namespace rushlight {

// One reply, from logits to text. The engine's thread writes it, and its caller reads it.
class Generation final : public WatchedJob {
 public:
  struct Request {
    std::vector<Token> prompt;
    int fork_point = 0;
    bool starts_text = false;  // A chat reply begins a text; a completion continues one.
    int dropped_messages = 0;
  };

  // `options` are complete and checked. The tokenizer and `end_tokens` outlive the engine's calls.
  Generation(Request request, const GenerationOptions& options, int context, const TokenPipeline& tokenizer,
             const std::set<Token>& end_tokens);

  std::optional<Token> choose(std::span<const float> logits) override;
  void end(std::exception_ptr error) noexcept override;

  std::optional<Delta> next();
  Reply finish(const Poll& poll);
  Usage usage();
  int dropped_messages() const { return reply_.dropped_messages; }

 private:
  using Clock = std::chrono::steady_clock;

  bool has_news() const override { return !unread_.empty(); }
  std::string text_of(Token token);
  std::string held_text();
  void publish(Delta delta);

  const TokenPipeline& tokenizer_;
  const std::set<Token>& end_tokens_;
  Sampler sampler_;
  StopStrings stops_;
  Utf8Stream characters_;
  std::optional<int> logprobs_;
  bool ignore_eos_;
  bool drop_space_;
  int tokens_left_;
  Clock::time_point started_ = Clock::now();

  // Under the mutex.
  Reply reply_;
  std::deque<Delta> unread_;
};

}  // namespace rushlight
