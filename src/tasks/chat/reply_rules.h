#pragma once

#include <memory>
#include <optional>

#include "rushlight/options.h"
#include "tasks/chat/syntax.h"
#include "text/grammar/token_matcher.h"

namespace rushlight::chat {

// What a model's template and its prompt say about the reply. A plain completion has none of it.
struct ReplyFormat {
  const ReasoningSyntax* reasoning = nullptr;  // Null if the template asks for none.
  const CallSyntax* calls = nullptr;           // Needed only with tools.
  bool is_chat = false;
  std::string prompt_end;  // The template's own text at the end of the prompt.
};

// All that one reply may and must do, compiled.
struct ReplyRules {
  ReplyRules(const ReplyFormat& format, const GenerationOptions& options,
             const std::shared_ptr<const TokenPipeline>& tokenizer);

  bool allows_free_text() const { return !answer && !must_call; }

  const ReasoningSyntax* reasoning = nullptr;
  bool expects_markers = false;  // Then white space may come before them.
  std::string opened_thought;    // The end of the prompt, if that opens the reasoning.
  bool thought_closed = false;   // By the prompt.
  std::optional<int> thinking_budget;

  const CallSyntax* calls = nullptr;
  std::vector<std::string> tool_names;  // Of those that may be called, in order.
  std::vector<TokenMatcher> arguments;  // For each, past the opening brace.
  bool must_call = false;
  bool parallel = false;

  std::optional<TokenMatcher> answer;
  bool enforced = false;  // Whether any token can be refused.
};

// Fails if the constraint or a tool's schema cannot be enforced.
void check_enforceable(const GenerationOptions& options);

}  // namespace rushlight::chat
