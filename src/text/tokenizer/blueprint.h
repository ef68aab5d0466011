#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "text/tokenizer/vocabulary.h"

namespace rushlight::tokenization {

// A token that is looked for in the text before the subword model sees it.
struct AddedToken {
  bool special = false;      // A control token.
  bool normalized = false;   // Looked for after normalization, in its own normalized form.
  bool lstrip = false;       // Swallows the white space before it.
  bool rstrip = false;       // Swallows the white space after it.
  bool single_word = false;  // Matches only where no word character adjoins it.
};

// A tokenizer as its files describe it. Every format is read into this.
struct Blueprint {
  json::object description;  // A tokenizer.json, less its long lists, which follow.
  Vocabulary vocabulary;
  std::vector<double> scores;  // By id. For Unigram, and for a BPE that has no list of merges.
  std::shared_ptr<const json::array> merges;
  std::map<Token, AddedToken> added_tokens;
  std::map<std::string, Token> named_tokens;
  json::object stored_settings;  // "padding" and "truncation", which are the caller's to apply.

  // Puts a token in the vocabulary if it is new: at `id` if that is free, else at the end.
  Token intern(std::string_view spelling, std::optional<Token> id = std::nullopt);
  // Interns a token that is written as in tokenizer.json's list of added tokens, and adds it.
  void add_token(const json::object& token, std::optional<Token> id);
  // Makes `add_special_tokens` put the tokens with these names before and after a text. Either may be empty.
  void surround_with(const std::string& first_name, const std::string& last_name);
};

// The result refers to `metadata`.
Blueprint blueprint_from_gguf(const json::object& metadata);

// `path` is a folder, or one tokenizer file of it.
Blueprint blueprint_from_files(const std::filesystem::path& path);

// A SentencePiece model, in the terms of GGUF metadata.
json::object read_sentencepiece_model(std::string_view bytes);

}  // namespace rushlight::tokenization
