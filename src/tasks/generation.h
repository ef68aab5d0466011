#pragma once

#include <deque>
#include <set>

#include "engine/sampler.h"
#include "rushlight/options.h"
#include "tasks/chat/reply_guide.h"
#include "tasks/chat/reply_writer.h"
#include "tasks/watched_job.h"

namespace rushlight {

// One reply, from logits to text. The engine's thread writes it, and its caller reads it.
class Generation final : public WatchedJob {
 public:
  struct Request {
    std::vector<Token> prompt;
    int fork_point = 0;
    bool starts_text = false;  // A chat reply begins a text; a completion continues one.
    int dropped_messages = 0;
    chat::ReplyFormat format;
    PromptImages images;
  };

  // `options` are complete and checked. The tokenizer and `end_tokens` outlive the engine's calls.
  Generation(Request request, const GenerationOptions& options, int context,
             const std::shared_ptr<const TokenPipeline>& tokenizer, const std::set<Token>& end_tokens);

  std::optional<Token> choose(std::span<const float> logits) override;
  std::vector<Token> expected(int most) const override { return guide_.expected(most); }
  void end(std::exception_ptr error) noexcept override;

  std::optional<Delta> next();
  Reply finish(const Poll& poll);
  Usage usage();
  int dropped_messages() const { return reply_.dropped_messages; }

 private:
  using Clock = std::chrono::steady_clock;

  bool has_news() const override { return !unread_.empty(); }
  void write_rest(Delta& delta, bool ends_turn, bool whole);
  void publish(Delta delta);

  const std::set<Token>& end_tokens_;
  Sampler sampler_;
  chat::ReplyGuide guide_;
  chat::ReplyWriter writer_;
  std::optional<int> logprobs_;
  bool ignore_eos_;
  int tokens_left_;
  Clock::time_point started_ = Clock::now();

  // Under the mutex.
  Reply reply_;
  std::deque<Delta> unread_;
};

}  // namespace rushlight
