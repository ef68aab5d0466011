#include "text/tokenizer/blueprint.h"

namespace rushlight::tokenization {

Token Blueprint::intern(std::string_view spelling, std::optional<Token> id) {
  if (const std::optional<Token> known = vocabulary.find(spelling)) return *known;
  if (!id || (*id >= 0 && *id < vocabulary.size() && !vocabulary.spelling(*id).empty()))
    id = vocabulary.size();
  vocabulary.add(*id, spelling, /*learned=*/false);
  return *id;
}

void Blueprint::add_token(const json::object& token, std::optional<Token> id) {
  const bool special = get_or(token, "special", false);
  added_tokens[intern(get<std::string>(token, "content"), id)] = {
      .special = special,
      .normalized = get_or(token, "normalized", !special),
      .lstrip = get_or(token, "lstrip", false),
      .rstrip = get_or(token, "rstrip", false),
      .single_word = get_or(token, "single_word", false)};
}

void Blueprint::surround_with(const std::string& first_name, const std::string& last_name) {
  json::array items;
  json::object special_tokens;
  const auto add = [&](const std::string& name) {
    const auto named = named_tokens.find(name);
    if (named == named_tokens.end()) return;
    items.emplace_back(json::object{{"SpecialToken", json::object{{"id", name}}}});
    special_tokens[name] = json::object{{"ids", json::array(1, named->second)}};
  };
  add(first_name);
  items.emplace_back(json::object{{"Sequence", json::object{}}});
  add(last_name);
  description["post_processor"] =
      json::object{{"type", "TemplateProcessing"}, {"single", items}, {"special_tokens", special_tokens}};
}

}  // namespace rushlight::tokenization
