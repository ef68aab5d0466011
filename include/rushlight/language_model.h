#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "rushlight/error.h"
#include "rushlight/message.h"
#include "rushlight/model_info.h"
#include "rushlight/options.h"
#include "rushlight/reply.h"
#include "rushlight/tokenizer.h"

namespace rushlight {

// Raw text, in which markers are control tokens, or token ids.
using Prompt = std::variant<std::string, std::vector<Token>>;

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

  // The prompt that `chat` would use.
  std::string render(const std::vector<Message>& messages, const GenerationOptions& options = {}) const;

  // Row-major [tokens, vocabulary_size()]: the logits of what follows each token.
  std::vector<float> logits(std::span<const Token> tokens, const Poll& poll = {}) const;

  Tokenizer tokenizer() const;
  const ModelInfo& info() const;
  int vocabulary_size() const { return info().vocabulary_size; }
  // The most tokens in a prompt and its reply together.
  int context() const;
  int threads() const;
  // The instruction set in use, such as "avx2".
  std::string_view backend() const;

 private:
  struct Loaded;
  explicit LanguageModel(std::shared_ptr<Loaded> loaded) : loaded_(std::move(loaded)) {}

  std::shared_ptr<Loaded> loaded_;
};

}  // namespace rushlight
