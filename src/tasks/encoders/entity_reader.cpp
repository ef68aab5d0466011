#include "tasks/encoders/entity_reader.h"

#include <algorithm>

namespace rushlight {

using tokenization::is_space;

Tag::Tag(const std::string& label) : type(label) {
  const auto is_one_of = [&](std::string_view letters) {
    return label.size() > 2 && label[1] == '-' && letters.find(label[0]) != letters.npos;
  };
  opens = is_one_of("BSUbsu");
  closes = is_one_of("ELSUelsu");
  if (opens || closes || is_one_of("Ii")) type.erase(0, 2);
  if (type == "O" || type == "o") type.clear();
}

EntityReader::EntityReader(std::string_view text, const TokenPipeline& tokenizer, std::span<const Tag> tags,
                           float threshold)
    : text_(text), trusts_tokenizer_(tokenizer.marks_continuations()), tags_(tags), threshold_(threshold) {
  if (tokenizer.named_tokens().contains("unk_token")) unknown_ = tokenizer.named_tokens().at("unk_token");
}

void EntityReader::add(size_t position, const LocatedToken& token, std::span<const float> probabilities) {
  if (opens_word(token)) {
    const auto best = std::ranges::max_element(probabilities);
    const Tag& tag = tags_[best - probabilities.begin()];
    const bool inside = !tag.type.empty() && *best >= threshold_;
    if (last_tag_ && (!inside || tag.opens || last_tag_->closes || tag.type != last_tag_->type)) close();
    if (inside) {
      if (!last_tag_)
        open_ = {.label = tag.type, .start = token.span.begin, .score = 0, .token_start = position};
      last_tag_ = &tag;
      open_.score += *best;
      ++words_;
    }
  }
  read_until_ = open_.end = std::max(token.span.end, read_until_.value_or(0));
  open_.token_end = position + 1;
}

std::vector<Entity> EntityReader::finish() {
  if (last_tag_) close();
  return std::move(entities_);
}

// Where the vocabulary does not tell, words are what white space parts, as in `transformers`.
bool EntityReader::opens_word(const LocatedToken& token) {
  const size_t start = token.span.begin;
  if (!read_until_) return true;
  if (start < *read_until_) return false;  // It is more of the same character.
  if (trusts_tokenizer_) return token.opens_word;
  if (start == 0 || token.id == unknown_) return true;
  return std::ranges::any_of(std::array{text_.code_at(start - 1), text_.code_at(start)},
                             [](char32_t code) { return is_space(code) || stands_alone(code); });
}

void EntityReader::close() {
  // A token may stand for the space before a word too.
  while (open_.start < open_.end && is_space(text_.code_at(open_.start))) ++open_.start;
  while (open_.start < open_.end && is_space(text_.code_at(open_.end - 1))) --open_.end;
  if (open_.start < open_.end) {
    open_.text = text_.slice(open_.start, open_.end);
    open_.score /= static_cast<float>(words_);
    entities_.push_back(open_);
  }
  last_tag_ = nullptr;
  words_ = 0;
}

}  // namespace rushlight
