#include "tasks/generation.h"

#include <random>

namespace rushlight {
namespace {

Sampling sampling_of(const GenerationOptions& options) {
  const auto fresh_seed = [] {
    std::random_device entropy;
    return std::uint64_t{entropy()} << 32 | entropy();
  };
  const Sampling plain;
  return {.temperature = options.temperature.value_or(plain.temperature),
          .top_k = options.top_k.value_or(plain.top_k),
          .top_p = options.top_p.value_or(plain.top_p),
          .min_p = options.min_p.value_or(plain.min_p),
          .repetition_penalty = options.repetition_penalty.value_or(plain.repetition_penalty),
          .presence_penalty = options.presence_penalty.value_or(plain.presence_penalty),
          .frequency_penalty = options.frequency_penalty.value_or(plain.frequency_penalty),
          .logit_bias = options.logit_bias.value_or(plain.logit_bias),
          .seed = options.seed ? static_cast<std::uint64_t>(*options.seed) : fresh_seed()};
}

}  // namespace

Generation::Generation(Request request, const GenerationOptions& options, int context,
                       const TokenPipeline& tokenizer, const std::set<Token>& end_tokens)
    : tokenizer_(tokenizer),
      end_tokens_(end_tokens),
      sampler_(sampling_of(options), request.prompt),
      stops_(options.stop.value_or(std::vector<std::string>())),
      logprobs_(options.logprobs),
      ignore_eos_(options.ignore_eos.value_or(false)),
      drop_space_(request.starts_text && tokenizer.drops_leading_space()),
      tokens_left_(
          std::min(options.max_tokens.value_or(context), context - static_cast<int>(request.prompt.size()))) {
  prompt = std::move(request.prompt);
  longest = static_cast<int>(prompt.size()) + tokens_left_;
  fork_point = request.fork_point;
  cache_key = options.cache_key.value_or("");
  reply_.finish_reason = FinishReason::kCancelled;  // Until the reply ends by itself.
  reply_.usage.prompt_tokens = static_cast<int>(prompt.size());
  reply_.dropped_messages = request.dropped_messages;
}

std::optional<Token> Generation::choose(std::span<const float> logits) {
  const Token token = sampler_.choose(logits);
  const bool ends_turn = !ignore_eos_ && end_tokens_.contains(token);
  Delta delta{.text = ends_turn ? "" : stops_.push(characters_.push(text_of(token))), .token_ids = {token}};
  if (logprobs_) delta.logprobs.push_back(measure_logprob(logits, token, *logprobs_));
  const bool ends = --tokens_left_ == 0 || ends_turn || stops_.stopped();
  if (ends) delta.text += held_text();

  const std::lock_guard lock(mutex_);
  if (ends) {
    reply_.finish_reason = ends_turn || stops_.stopped() ? FinishReason::kStop : FinishReason::kLength;
  }
  Usage& usage = reply_.usage;
  const double seconds = std::chrono::duration<double>(Clock::now() - started_).count();
  if (usage.completion_tokens++ == 0) usage.prompt_seconds = seconds;
  usage.completion_seconds = seconds - usage.prompt_seconds;
  usage.cached_tokens = cached_tokens;
  publish(std::move(delta));
  return ends ? std::nullopt : std::optional(token);
}

// Control tokens have no text, and nor do the rows that pad a model's vocabulary.
std::string Generation::text_of(Token token) {
  if (std::cmp_greater_equal(token, tokenizer_.size()) || tokenizer_.is_control(token)) return {};
  const std::string_view piece = tokenizer_.piece(token);
  return std::string(piece.substr(std::exchange(drop_space_, false) && piece.starts_with(' ') ? 1 : 0));
}

std::string Generation::held_text() {
  std::string text = stops_.push(characters_.finish());
  return text.append(stops_.finish());
}

void Generation::publish(Delta delta) {
  reply_.text += delta.text;
  reply_.raw_text += delta.raw_text = delta.text;
  reply_.token_ids.insert(reply_.token_ids.end(), delta.token_ids.begin(), delta.token_ids.end());
  reply_.logprobs.insert(reply_.logprobs.end(), delta.logprobs.begin(), delta.logprobs.end());
  unread_.push_back(std::move(delta));
  if (!awaits_end_) wake_reader();
}

void Generation::end(std::exception_ptr error) noexcept {
  try {
    const std::lock_guard lock(mutex_);
    if (std::string text = stops_.finish(); !text.empty()) publish({.text = std::move(text)});
  } catch (...) {
    error = std::current_exception();
  }
  WatchedJob::end(std::move(error));
}

std::optional<Delta> Generation::next() {
  std::unique_lock lock = lock_as_reader();
  awaits_end_ = false;
  changed_.wait(lock, [&] { return ended_ || has_news(); });
  if (unread_.empty()) {
    lock.unlock();
    join({});
    return std::nullopt;
  }
  Delta delta = std::move(unread_.front());
  unread_.pop_front();
  return delta;
}

Usage Generation::usage() {
  const std::unique_lock lock = lock_as_reader();
  return reply_.usage;
}

Reply Generation::finish(const Poll& poll) {
  join(poll);
  return reply_;
}

}  // namespace rushlight
