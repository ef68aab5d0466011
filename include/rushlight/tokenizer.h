#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rushlight/hub.h"
#include "rushlight/types.h"

namespace rushlight {

class TokenPipeline;

// A part of a text, counted in Unicode code points.
struct CharacterSpan {
  size_t begin = 0;
  size_t end = 0;
  bool operator==(const CharacterSpan&) const = default;
};

// Turns text into a model's token ids, and back. Cheap to copy, and safe to share between threads.
class Tokenizer {
 public:
  // `reference` is a hub id, a model's folder, a GGUF file, or a tokenizer.json, tokenizer.model or
  // vocab.txt.
  static Tokenizer load(const std::string& reference, const HubOptions& options = {});

  explicit Tokenizer(std::shared_ptr<const TokenPipeline> pipeline) : pipeline_(std::move(pipeline)) {}

  // `text` must be UTF-8. Markers in it, such as "<|im_end|>", become control tokens.
  // The special tokens are those that the model expects around a text, such as [CLS] and [SEP].
  std::vector<Token> encode(std::string_view text, bool add_special_tokens = true) const;
  std::vector<std::vector<Token>> encode_batch(const std::vector<std::string>& texts,
                                               bool add_special_tokens = true) const;

  // Bytes that make no whole character become U+FFFD.
  std::string decode(std::span<const Token> ids, bool skip_special_tokens = false) const;

  // The part of `text` that each id of `encode` stands for; {0, 0} for the tokens added around it.
  std::vector<CharacterSpan> offsets(std::string_view text, bool add_special_tokens = true) const;

  // One more than the highest id.
  size_t size() const;
  // A token as the vocabulary writes it, such as "Ġthe". Valid while any copy of this tokenizer lives.
  std::string_view spelling(Token id) const;
  // The bytes that it adds in the middle of a text, such as " the". They may be part of a character.
  std::string_view piece(Token id) const;
  std::optional<Token> find(std::string_view spelling) const;
  // Whether a token was added to the vocabulary that the subword model learned.
  bool is_added(Token id) const;
  // "bos_token", "eos_token", "pad_token" and whichever others the files declare.
  const std::map<std::string, Token>& named_tokens() const;
  // How many special tokens `encode` puts before a text.
  size_t leading_special_tokens() const;
  // An object with the "padding" and "truncation" of a tokenizer.json that has them. `encode` applies
  // neither.
  Json stored_settings() const;

 private:
  friend class Constraint;

  std::shared_ptr<const TokenPipeline> pipeline_;
};

}  // namespace rushlight
