#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "rushlight/tokenizer.h"
#include "text/marked_text.h"
#include "text/tokenizer/added_tokens.h"
#include "text/tokenizer/detokenizer.h"
#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/post_processor.h"
#include "text/tokenizer/pre_tokenizer.h"
#include "text/tokenizer/subword_model.h"

namespace rushlight {

struct LocatedToken {
  Token id = 0;
  bool opens_word = false;  // As the pre-tokenizer cuts words.
  CharacterSpan span;
};

// A loaded tokenizer, of any format. It is immutable. An id outside it, or text that is not UTF-8, is an
// Error.
class TokenPipeline {
 public:
  // `path` is a folder, a tokenizer.json, tokenizer.model, vocab.txt or vocab.json, or a GGUF file.
  static std::shared_ptr<const TokenPipeline> load(const std::filesystem::path& path);
  static std::shared_ptr<const TokenPipeline> from_gguf(const json::object& metadata);

  explicit TokenPipeline(tokenization::Blueprint blueprint);
  TokenPipeline(const TokenPipeline&) = delete;
  TokenPipeline& operator=(const TokenPipeline&) = delete;

  // Markers in the text are control tokens.
  std::vector<Token> encode(std::string_view text, bool add_special_tokens) const;
  // Adds no special tokens, and makes no control token of the caller's bytes, save the one for unknown text.
  std::vector<Token> encode(const MarkedText& prompt) const;
  // Where each id of `encode` came from.
  std::vector<CharacterSpan> offsets(std::string_view text, bool add_special_tokens) const;
  // The ids of `encode` without special tokens, and where each came from.
  std::vector<LocatedToken> locate(std::string_view text) const;
  // The first `count` ids of `encode` without special tokens. Little more of the text is read than they need.
  std::vector<Token> encode_start(std::string_view text, size_t count) const;
  std::vector<Token> encode_start(const MarkedText& prompt, size_t count) const;
  const tokenization::PostProcessor& special_tokens() const { return post_processor_; }
  // Whether the vocabulary tells the tokens that continue a word, as WordPiece's does by "##".
  bool marks_continuations() const { return marks_continuations_; }
  std::string decode(std::span<const Token> ids, bool skip_special_tokens) const;

  size_t size() const { return vocabulary_.size(); }
  // The bytes that a token adds in the middle of a text. They may be part of a character.
  std::string_view piece(Token id) const;
  // Whether `decode` leaves out the space that the first piece begins with.
  bool drops_leading_space() const { return detokenizer_.drops_leading_space(); }
  bool is_control(Token id) const { return vocabulary_.is_control(checked(id)); }
  // As in the vocabulary: "<|im_end|>", "Ġthe".
  std::string_view spelling(Token id) const { return vocabulary_.spelling(checked(id)); }
  std::optional<Token> find(std::string_view spelling) const { return vocabulary_.find(spelling); }
  // "bos_token", "eos_token", "unk_token" and whichever others the files name.
  const std::map<std::string, Token>& named_tokens() const { return named_tokens_; }
  bool is_added(Token id) const { return !vocabulary_.is_learned(checked(id)); }
  size_t leading_special_tokens() const { return post_processor_.before().size(); }
  const json::object& stored_settings() const { return stored_settings_; }

 private:
  class Encoding;

  // `prompt`, if given, holds the same text.
  std::vector<Token> encode_start(std::string_view text, const MarkedText* prompt, size_t count) const;
  Token checked(Token id) const;
  // What the detokenizer is given: the spelling, or the normalized form that an added token matches.
  std::string_view written_form(Token id) const;

  std::uint32_t serial_number_;  // Tells this tokenizer's words from others' in the cache.
  tokenization::Vocabulary vocabulary_;
  std::map<std::string, Token> named_tokens_;
  json::object stored_settings_;
  tokenization::Normalizer normalizer_;
  tokenization::AddedTokenFinder raw_tokens_;
  tokenization::AddedTokenFinder normalized_tokens_;
  tokenization::PreTokenizer pre_tokenizer_;
  std::unique_ptr<const tokenization::SubwordModel> model_;
  tokenization::PostProcessor post_processor_;
  tokenization::Detokenizer detokenizer_;
  bool marks_continuations_;
  std::string pieces_;
  std::vector<size_t> piece_starts_;  // By id, and one more.
};

}  // namespace rushlight
