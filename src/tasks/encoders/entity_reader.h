#pragma once

#include <optional>
#include <span>

#include "rushlight/entity.h"
#include "tasks/encoders/characters.h"
#include "text/tokenizer/pipeline.h"

namespace rushlight {

// What a label such as "B-PER" says of a word. The schemes IO, BIO, BIOES and BILOU are understood.
struct Tag {
  explicit Tag(const std::string& label);

  std::string type;  // Empty outside any entity.
  bool opens = false;
  bool closes = false;
};

// Joins one text's labelled tokens into words, and those into entities. A word's first token speaks for it.
class EntityReader {
 public:
  EntityReader(std::string_view text, const TokenPipeline& tokenizer, std::span<const Tag> tags,
               float threshold);

  // Tokens come in order. `position` counts the leading special tokens.
  void add(size_t position, const LocatedToken& token, std::span<const float> probabilities);
  std::vector<Entity> finish();

 private:
  bool opens_word(const LocatedToken& token);
  void close();

  CharacterCursor text_;
  bool trusts_tokenizer_;
  std::optional<Token> unknown_;
  std::span<const Tag> tags_;
  float threshold_;

  std::optional<size_t> read_until_;  // The end of the last token.
  const Tag* last_tag_ = nullptr;     // Of the open entity's last word, if there is one.
  Entity open_;                       // Its score is still a sum.
  int words_ = 0;
  std::vector<Entity> entities_;
};

}  // namespace rushlight
