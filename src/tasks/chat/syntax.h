#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// How models write their reasoning and their calls, as data. One reader parses a reply by it and holds
// the model to it. The strings are patterns (pattern.h); of several, the first is the usual one.
namespace rushlight::chat {

using Patterns = std::vector<std::string>;

struct ReasoningSyntax {
  std::string name;
  std::string sign;  // In the source of templates that use it.
  std::string opening;
  std::string closing;
  Patterns answer_openings;
  Patterns breaks;  // Between the parts of a reply.
  // Where templates look for past reasoning, if not in "reasoning_content".
  enum class History { kUsual, kThinkingField, kThinkingPart } history = History::kUsual;
};

struct ArgumentSyntax {
  enum class Style {
    kJson,
    kBareKeys,  // JSON with no quotes around keys, and `quote` around strings, which have no escapes.
    kTags,      // Each key and each value between markers. A string is raw, and any other value is JSON.
  };

  Style style = Style::kJson;
  std::string quote;
  std::string key_opening;
  std::string key_closing;
  Patterns value_closings;
  std::string closing;
};

// Calls are: an opening, a head, arguments and a tail; then a separator and another call, or a closing.
// An opening or a separator that holds the tool's name stands for the head too.
struct CallSyntax {
  std::string name;
  std::string sign;  // In the prompt that offers tools, for templates that never show a call.
  Patterns openings;
  Patterns first_openings;  // These might be plain text, so they count only where no text came before.
  Patterns heads;           // They take in the brace that opens the arguments, if there is one.
  ArgumentSyntax arguments;
  Patterns tails;
  Patterns separators;  // None, if a reply holds one call at most.
  Patterns closings;
};

// Null if the template asks for no reasoning.
const ReasoningSyntax* find_reasoning_syntax(std::string_view template_source);
// What a model may write although its template does not ask for it.
const ReasoningSyntax& think_syntax();

std::span<const CallSyntax> known_call_syntaxes();
// For templates that know no tools.
const CallSyntax& generic_call_syntax();

}  // namespace rushlight::chat
