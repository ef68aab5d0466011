#include "tasks/generation.h"

#include <random>

#include "base/hash.h"

namespace rushlight {
namespace {

std::uint64_t seed_of(const GenerationOptions& options) {
  if (options.seed) return static_cast<std::uint64_t>(*options.seed);
  std::random_device entropy;
  return std::uint64_t{entropy()} << 32 | entropy();
}

// With one seed, each turn of a conversation still gives its calls other ids.
std::uint64_t id_key_of(const GenerationOptions& options, std::span<const Token> prompt) {
  if (!options.tools) return 0;
  std::uint64_t key = mix_bits(seed_of(options));
  for (const Token token : prompt) key = mix_bits(key + token);
  return key;
}

Sampling sampling_of(const GenerationOptions& options) {
  const Sampling plain;
  return {.temperature = options.temperature.value_or(plain.temperature),
          .top_k = options.top_k.value_or(plain.top_k),
          .top_p = options.top_p.value_or(plain.top_p),
          .min_p = options.min_p.value_or(plain.min_p),
          .repetition_penalty = options.repetition_penalty.value_or(plain.repetition_penalty),
          .repetition_window = options.repetition_window,
          .presence_penalty = options.presence_penalty.value_or(plain.presence_penalty),
          .frequency_penalty = options.frequency_penalty.value_or(plain.frequency_penalty),
          .logit_bias = options.logit_bias.value_or(plain.logit_bias),
          .seed = seed_of(options)};
}

}  // namespace

Generation::Generation(Request request, const GenerationOptions& options, int context,
                       const std::shared_ptr<const TokenPipeline>& tokenizer,
                       const std::set<Token>& end_tokens)
    : end_tokens_(end_tokens),
      sampler_(sampling_of(options), request.prompt),
      guide_({request.format, options, tokenizer}, *tokenizer, end_tokens, request.starts_text),
      writer_(guide_.rules(), options, id_key_of(options, request.prompt)),
      logprobs_(options.logprobs),
      ignore_eos_(options.ignore_eos.value_or(false)),
      tokens_left_(
          std::min(options.max_tokens.value_or(context), context - static_cast<int>(request.prompt.size()))) {
  prompt = std::move(request.prompt);
  images = std::move(request.images);
  longest = static_cast<int>(prompt.size()) + tokens_left_;
  fork_point = request.fork_point;
  cache_key = options.cache_key.value_or("");
  reply_.finish_reason = FinishReason::kCancelled;  // Until the reply ends by itself.
  reply_.usage.prompt_tokens = static_cast<int>(prompt.size());
  reply_.dropped_messages = request.dropped_messages;
}

std::optional<Token> Generation::choose(std::span<const float> logits) {
  const Token token = guide_.choose(sampler_, logits);
  sampler_.record(token);
  Delta delta{.token_ids = {token}};
  if (logprobs_) delta.logprobs.push_back(measure_logprob(logits, token, *logprobs_));
  bool ends_turn = !ignore_eos_ && end_tokens_.contains(token);
  if (!ends_turn) {
    guide_.advance(token);
    writer_.write(guide_.reader().take_parts(), delta);
    ends_turn = guide_.reader().must_end();
  }
  const bool ends = --tokens_left_ == 0 || ends_turn || !writer_.stop_string().empty();
  if (ends) write_rest(delta, ends_turn, true);

  const std::lock_guard lock(mutex_);
  if (ends) {
    reply_.stop_string = writer_.stop_string();
    if (ends_turn) reply_.parsed.text = writer_.answer();
    reply_.finish_reason = ends_turn && writer_.whole_calls() > 0     ? FinishReason::kToolCalls
                           : ends_turn || !reply_.stop_string.empty() ? FinishReason::kStop
                                                                      : FinishReason::kLength;
  }
  Usage& usage = reply_.usage;
  const double seconds = std::chrono::duration<double>(Clock::now() - started_).count();
  if (usage.completion_tokens++ == 0) usage.prompt_seconds = seconds;
  usage.completion_seconds = seconds - usage.prompt_seconds;
  usage.cached_tokens = cached_tokens;
  usage.reasoning_tokens = guide_.reasoning_tokens();
  publish(std::move(delta));
  return ends ? std::nullopt : std::optional(token);
}

// What was held back in case it began a marker or a stop string.
void Generation::write_rest(Delta& delta, bool ends_turn, bool whole) {
  guide_.reader().finish(ends_turn);
  writer_.write(guide_.reader().take_parts(), delta);
  writer_.finish(delta, whole);
}

void Generation::publish(Delta delta) {
  reply_.text += delta.text;
  reply_.reasoning += delta.reasoning;
  reply_.raw_text += delta.raw_text;
  for (const ToolCall& piece : delta.tool_calls) {
    if (piece.id.empty()) {
      reply_.tool_calls.back().arguments += piece.arguments;
    } else {
      reply_.tool_calls.push_back(piece);
    }
  }
  reply_.token_ids.insert(reply_.token_ids.end(), delta.token_ids.begin(), delta.token_ids.end());
  reply_.logprobs.insert(reply_.logprobs.end(), delta.logprobs.begin(), delta.logprobs.end());
  unread_.push_back(std::move(delta));
  if (!awaits_end_) wake_reader();
}

void Generation::end(std::exception_ptr error) noexcept {
  try {
    const std::lock_guard lock(mutex_);
    Delta delta;
    if (!error && reply_.finish_reason == FinishReason::kCancelled) write_rest(delta, false, false);
    if (!delta.text.empty() || !delta.raw_text.empty()) publish(std::move(delta));
    reply_.tool_calls.resize(writer_.whole_calls());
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
