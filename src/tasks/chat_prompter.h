#pragma once

#include <optional>

#include "rushlight/message.h"
#include "rushlight/options.h"
#include "text/template/template.h"
#include "text/tokenizer/pipeline.h"

namespace rushlight {

// Turns a conversation into a prompt, through the model's own template.
class ChatPrompter {
 public:
  struct Result {
    MarkedText text;
    std::vector<Token> tokens;
    int dropped_messages = 0;
  };

  // A model whose template is missing or broken still completes text, so that fails only when it is used.
  ChatPrompter(const std::string& source, const TokenPipeline& tokenizer);

  // With `truncate`, it drops the fewest old turns that leave the reply room in `context`.
  Result prompt(const std::vector<Message>& messages, const GenerationOptions& options, int context) const;
  // How many of the prompt's tokens come before the template opens the reply.
  int end_of_messages(const Result& prompt) const;

 private:
  Result render(const json::array& messages, json::object variables) const;

  const TokenPipeline& tokenizer_;
  std::optional<Template> template_;
  std::string problem_;
  json::object special_tokens_;
};

}  // namespace rushlight
