#pragma once

#include <string_view>

#include "base/json.h"

// The tokenizer.json of the common kinds of tokenizer, for formats that only name their kind.
namespace rushlight::tokenization {

// A byte-level BPE, by the name that GGUF gives its way of cutting words.
json::object describe_byte_level(std::string_view name);

json::object describe_bert();

struct SentencePieceOptions {
  bool is_unigram = false;
  const json::value* character_map = nullptr;
  bool squeezes_spaces = false;
  bool adds_space = true;  // Before the text, and after each added token.
  // If not empty, a Metaspace step adds the space instead, by this scheme, and only where there is none.
  std::string_view prepend_scheme;
};

json::object describe_sentencepiece(const SentencePieceOptions& options);

}  // namespace rushlight::tokenization
