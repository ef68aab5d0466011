#include "text/grammar/grammar.h"

#include "base/error.h"
#include "text/grammar/position.h"
#include "text/grammar/regex.h"
#include "text/grammar/schema_compiler.h"

namespace rushlight {

using namespace grammar;

Grammar::Grammar(Rules rules) : rules_(std::make_shared<Rules>(std::move(rules))) {}

Grammar Grammar::json_schema(const json::value& schema) { return Grammar(compile_schema(schema)); }

Grammar Grammar::regex(std::string_view pattern) {
  const StringRule rule(compile_regex(pattern, Extent::kWholeText), 0, kNoLimit);
  if (rule.is_empty()) fail("the pattern matches no text");
  return Grammar({.values = {{.strings = {rule}}}, .bare = true});
}

Grammar Grammar::choices(const std::vector<std::string>& texts) {
  if (texts.empty()) fail("there must be at least one choice");
  Rules rules{.bare = true};
  Names& literals = rules.values.emplace_back().literals;
  for (const std::string& text : texts) literals.push_back(code_points(text));
  put_in_order(literals);
  return Grammar(std::move(rules));
}

bool Grammar::accepts(std::string_view text) const {
  Position position(*rules_);
  return position.advance(text) && position.is_complete();
}

}  // namespace rushlight
