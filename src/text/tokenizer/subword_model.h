#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "text/tokenizer/blueprint.h"
#include "text/tokenizer/characters.h"
#include "text/tokenizer/trie.h"

namespace rushlight::tokenization {

// A token, and the bytes of a word that it stands for.
struct Subword {
  Token id;
  std::uint32_t begin;
  std::uint32_t end;
};

enum class Controls { kAllowed, kAvoided };

// The third stage: cuts a word into tokens.
class SubwordModel {
 public:
  // `vocabulary` takes the place of the blueprint's, and must outlive the model.
  static std::unique_ptr<const SubwordModel> make(const Blueprint& blueprint, const Vocabulary& vocabulary);
  virtual ~SubwordModel() = default;

  // `word` is not empty, and `subwords` is.
  virtual void encode(std::string_view word, Controls controls, std::vector<Subword>& subwords) const = 0;

  // The length of a first part of `word` that encodes as it does within the word. Short parts cache well.
  virtual size_t independent_prefix(std::string_view word) const { return word.size(); }

 protected:
  SubwordModel(const json::object& settings, const Vocabulary& vocabulary);

  // A control token of one character is let through: the text could not be written without it.
  bool is_usable(Token id, Controls controls) const {
    return controls == Controls::kAllowed || !vocabulary_.is_control(id) ||
           count_characters(vocabulary_.spelling(id)) == 1;
  }
  std::optional<Token> find_usable(std::string_view spelling, Controls controls) const;

  // The learned tokens that begin with `prefix`, without it.
  Trie learned_tokens(std::string_view prefix = "") const;

  // The token for text that the vocabulary lacks. Fails if there is none.
  Token unknown(std::string_view text) const;
  bool has_unknown() const { return unknown_.has_value(); }

  // Whether byte fallback is on, and has a token for each byte of `text`.
  bool has_byte_tokens(std::string_view text) const;
  Token byte_token_id(char byte) const { return *byte_tokens_[static_cast<unsigned char>(byte)]; }

  const Vocabulary& vocabulary_;

 private:
  std::optional<Token> unknown_;
  std::array<std::optional<Token>, 256> byte_tokens_;
};

std::unique_ptr<const SubwordModel> make_bpe(const json::object& settings, const Vocabulary& vocabulary,
                                             const json::array* merges, const std::vector<double>& scores);
std::unique_ptr<const SubwordModel> make_unigram(const json::object& settings, const Vocabulary& vocabulary,
                                                 const std::vector<double>& scores);
std::unique_ptr<const SubwordModel> make_wordpiece(const json::object& settings,
                                                   const Vocabulary& vocabulary);

}  // namespace rushlight::tokenization
