#include "rushlight/constraint.h"

#include "text/grammar/token_matcher.h"

namespace rushlight {

Matcher::Matcher(TokenMatcher matcher) : matcher_(std::make_unique<TokenMatcher>(std::move(matcher))) {}
Matcher::Matcher(const Matcher& other) : Matcher(*other.matcher_) {}
Matcher::~Matcher() = default;

Matcher& Matcher::operator=(const Matcher& other) {
  if (this != &other) *matcher_ = *other.matcher_;
  return *this;
}

size_t Matcher::bitmask_words() const { return matcher_->mask_words(); }

void Matcher::fill_bitmask(std::span<std::uint32_t> bitmask) const { matcher_->fill_mask(bitmask); }

void Matcher::advance(Token token) { matcher_->advance(token); }

bool Matcher::is_complete() const { return matcher_->is_complete(); }

Constraint::Constraint(Grammar grammar) : grammar_(std::make_shared<Grammar>(std::move(grammar))) {}

Constraint Constraint::json_schema(const Json& schema) {
  return Constraint(Grammar::json_schema(parse_json(schema.text, "the schema")));
}

Constraint Constraint::regex(std::string_view pattern) { return Constraint(Grammar::regex(pattern)); }

Constraint Constraint::choices(const std::vector<std::string>& texts) {
  return Constraint(Grammar::choices(texts));
}

bool Constraint::accepts(std::string_view text) const { return grammar_->accepts(text); }

Matcher Constraint::matcher(const Tokenizer& tokenizer) const {
  return Matcher(TokenMatcher(*grammar_, tokenizer.pipeline_, TokenMatcher::LeadingSpace::kDropped));
}

}  // namespace rushlight
