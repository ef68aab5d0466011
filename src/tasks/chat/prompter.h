#pragma once

#include <optional>

#include "rushlight/message.h"
#include "rushlight/options.h"
#include "tasks/chat/images.h"
#include "tasks/chat/reply_rules.h"
#include "tasks/chat/template_habits.h"
#include "tasks/chat/tools.h"
#include "text/tokenizer/pipeline.h"

namespace rushlight::chat {

// Turns a conversation into a prompt, through the model's own template.
class Prompter {
 public:
  struct Result {
    MarkedText text;
    std::vector<Token> tokens;
    int dropped_messages = 0;
    PromptImages images;
  };

  // A model whose template is missing or broken still completes text, so that fails only when it is used.
  // `tool_source` is for requests with tools, unless it is empty.
  Prompter(const std::string& source, const std::string& tool_source, const TokenPipeline& tokenizer,
           const Sight& sight);

  // With `truncate`, it drops the fewest old turns that leave the reply room in `context`.
  Result prompt(const std::vector<Message>& messages, const GenerationOptions& options, int context) const;
  // How many of the prompt's tokens come before the template opens the reply.
  int end_of_messages(const Result& prompt) const;
  // How to read what follows a prompt.
  ReplyFormat format(const MarkedText& prompt, const GenerationOptions& options) const;

 private:
  struct Dialect {
    Dialect(const std::string& source, const json::object& special_tokens);

    std::optional<Template> parsed;
    std::string problem;  // If it is not.
    const ReasoningSyntax* reasoning = nullptr;
    bool knows_developer = false;
    TemplateHabits habits;
    PartHabits parts;
  };

  const Dialect& dialect_for(const ToolOffer& offer) const;
  Result render(json::array messages, const ToolOffer& offer, json::object variables,
                const ConversationImages& images) const;

  const TokenPipeline& tokenizer_;
  const Sight& sight_;
  std::optional<Token> opening_;  // It begins a prompt, whether or not the template writes it.
  json::object special_tokens_;
  Dialect plain_;
  std::optional<Dialect> with_tools_;
};

}  // namespace rushlight::chat
