#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "rushlight/activity.h"
#include "rushlight/error.h"
#include "rushlight/message.h"
#include "rushlight/model_info.h"
#include "rushlight/options.h"
#include "rushlight/reply.h"
#include "rushlight/tokenizer.h"

namespace rushlight {

// Raw text, in which markers are control tokens, or token ids.
using Prompt = std::variant<std::string, std::vector<Token>>;

// A prompt that does not fit in the context.
class ContextError : public Error {
 public:
  using Error::Error;
};

// A chat or a completion.
struct Request {
  std::variant<std::vector<Message>, Prompt> input;
  GenerationOptions options;
};

// Any number of requests, which need not all be in memory. Its functions run on the caller's thread, and an
// exception from one cancels the whole batch.
struct RequestBatch {
  size_t size = 0;
  // Asked for each request twice: to check it, and to start it.
  std::function<Request(size_t index)> request;
  // Given the replies in input order, each as soon as it and those before it are done.
  std::function<void(size_t index, Reply reply)> deliver;
  // What errors call a request.
  std::function<std::string(size_t index)> name = [](size_t index) {
    return "input " + std::to_string(index);
  };
  Poll poll;
};

// A loaded model. Copies share it, and any number of threads may call it at once.
//
//   auto model = LanguageModel::load("HuggingFaceTB/SmolLM2-135M-Instruct");
//   for (const Delta& delta : model.chat_stream({user_message("Name three rivers.")})) std::cout <<
//   delta.text;
class LanguageModel {
 public:
  // `reference` is a GGUF file, a folder, `org/name`, `org/name@file.gguf` or `org/name:Q4_K_M`.
  static LanguageModel load(const std::string& reference, const LoadOptions& options = {});

  ReplyStream chat_stream(const std::vector<Message>& messages, const GenerationOptions& options = {}) const;
  ReplyStream complete_stream(const Prompt& prompt, const GenerationOptions& options = {}) const;
  Reply chat(const std::vector<Message>& messages, const GenerationOptions& options = {}) const;
  Reply complete(const Prompt& prompt, const GenerationOptions& options = {}) const;

  // Replies in input order, each the same as for that request alone. Every input is checked before any
  // starts.
  std::vector<Reply> chat_batch(const std::vector<std::vector<Message>>& conversations,
                                const GenerationOptions& options = {}, const Poll& poll = {}) const;
  std::vector<Reply> complete_batch(const std::vector<Prompt>& prompts, const GenerationOptions& options = {},
                                    const Poll& poll = {}) const;
  void run_batch(const RequestBatch& batch) const;

  ReplyStream start(const Request& request) const;
  // Fails as `start` would, without running the model.
  void check(const Request& request) const;

  // The prompt that `chat` would use.
  std::string render(const std::vector<Message>& messages, const GenerationOptions& options = {}) const;
  // Its length, even if that is more than the context holds.
  int count_tokens(const std::vector<Message>& messages, const GenerationOptions& options = {}) const;

  // Row-major [tokens, vocabulary_size()]: the logits of what follows each token.
  std::vector<float> logits(std::span<const Token> tokens, const Poll& poll = {}) const;
  // The same, for each token of the prompt that `chat` would use, with its images.
  std::vector<float> chat_logits(const std::vector<Message>& messages, const GenerationOptions& options = {},
                                 const Poll& poll = {}) const;

  Tokenizer tokenizer() const;
  const ModelInfo& info() const;
  int vocabulary_size() const { return info().vocabulary_size; }
  // The most tokens in a prompt and its reply together.
  int context() const;
  int threads() const;
  // The instruction set in use, such as "avx2", or "cuda".
  std::string_view backend() const;
  // "cpu" or "cuda:N", and why.
  const std::string& device() const;
  const std::string& device_reason() const;
  Activity activity() const;

 private:
  struct Loaded;
  explicit LanguageModel(std::shared_ptr<Loaded> loaded) : loaded_(std::move(loaded)) {}

  std::shared_ptr<Loaded> loaded_;
};

}  // namespace rushlight
