#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "text/tokenizer/text.h"

namespace rushlight::tokenization {

// SentencePiece's precompiled normalization rules, applied as `tokenizers` applies them.
class CharacterMap {
 public:
  // `rules` is base64 text, as in tokenizer.json, or a list of bytes, as in GGUF.
  explicit CharacterMap(const json::value& rules);

  Text operator()(TextView text) const;

 private:
  // The replacement for the shortest prefix of `key` that has one.
  std::optional<std::string_view> look_up(std::string_view key) const;

  std::vector<std::uint32_t> units_;  // A double-array trie, in the layout of Darts-clone.
  std::string replacements_;          // Each ends with a zero byte.
};

}  // namespace rushlight::tokenization
