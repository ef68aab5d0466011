#include "tasks/chat/reply_rules.h"

#include <map>

#include "base/error.h"
#include "tasks/chat/pattern.h"
#include "tasks/chat/tools.h"

namespace rushlight::chat {
namespace {

// As OpenAI's requests and tools hold a schema. None of its keys is a keyword, so it would allow any value.
void refuse_wrapper(const json::value& schema) {
  const json::object* fields = schema.if_object();
  if (!fields || !fields->contains("name") || fields->contains("type")) return;
  for (const char* key : {"schema", "parameters", "input_schema"}) {
    if (fields->contains(key)) fail(R"(json_schema must be the schema itself: give what is under "{}")", key);
  }
}

std::optional<Grammar> answer_grammar(const GenerationOptions& options) {
  if (options.json_schema.has_value() + options.regex.has_value() + options.choices.has_value() > 1) {
    fail("give only one of json_schema, regex and choices");
  }
  if (options.json_schema) {
    const json::value schema = parse_json(options.json_schema->text, "json_schema");
    refuse_wrapper(schema);
    return about("json_schema", [&] { return Grammar::json_schema(schema); });
  }
  if (options.regex) return about("regex", [&] { return Grammar::regex(*options.regex); });
  if (options.choices) return about("choices", [&] { return Grammar::choices(*options.choices); });
  return std::nullopt;
}

std::map<std::string, Grammar> argument_grammars(const ToolOffer& offer) {
  std::map<std::string, Grammar> grammars;
  for (const json::object& function : offer.functions) {
    const auto name = get<std::string>(function, "name");
    if (!offer.only.empty() && name != offer.only) continue;
    about(fmt::format("the parameters of the tool \"{}\"", name),
          [&] { grammars.emplace(name, Grammar::json_schema(arguments_schema(function))); });
  }
  return grammars;
}

}  // namespace

ReplyRules::ReplyRules(const ReplyFormat& format, const GenerationOptions& options,
                       const std::shared_ptr<const TokenPipeline>& tokenizer) {
  if (const std::optional<Grammar> grammar = answer_grammar(options)) answer.emplace(*grammar, tokenizer);
  const ToolOffer offer(options);
  if (offer.must_call && !offer.given)
    fail(R"(tool_choice is "{}", but there are no tools)", *options.tool_choice);
  if (offer.given) calls = format.calls;
  must_call = offer.must_call;
  parallel = offer.parallel;
  for (const auto& [name, grammar] : argument_grammars(offer)) {
    tool_names.push_back(name);
    if (!arguments.emplace_back(grammar, tokenizer).advance_bytes("{")) {
      fail("the parameters of the tool \"{}\" must allow an object", name);
    }
  }
  enforced = answer || calls;
  if (!format.is_chat) return;

  // A constraint could push a model that never thinks into writing the marker, and so let it loose.
  reasoning = format.reasoning || !allows_free_text() ? format.reasoning : &think_syntax();
  expects_markers = format.reasoning || calls;
  if (!reasoning) return;
  thinking_budget = options.thinking_budget;
  enforced = enforced || thinking_budget;
  const std::string& end = format.prompt_end;
  const std::string_view last_marker(end.data(), end.find_last_not_of(kSpaces) + 1);
  if (last_marker.ends_with(reasoning->opening)) {
    opened_thought = end.substr(last_marker.size() - reasoning->opening.size());
  }
  thought_closed = last_marker.ends_with(reasoning->closing);
}

void check_enforceable(const GenerationOptions& options) {
  const bool constrained = answer_grammar(options).has_value();
  const ToolOffer offer(options);
  argument_grammars(offer);
  if ((constrained || offer.given) && options.ignore_eos.value_or(false)) {
    fail("ignore_eos cannot go with a constraint or tools, which decide where a reply ends");
  }
}

}  // namespace rushlight::chat
