#pragma once

#include <cstdint>
#include <span>

#include "text/grammar/position.h"
#include "text/grammar/token_index.h"

namespace rushlight::grammar {

// Sets the bits of the tokens that may come at `position`. With `drops_space`, a space that begins a token
// is not part of the text.
void allow_tokens(const Position& position, const TokenPipeline& tokenizer, const TokenIndex& index,
                  bool drops_space, std::span<std::uint32_t> mask);

// The same for the tokens of `trie` that go on past `node`, where the bytes up to it have led to `position`.
void allow_longer_tokens(const Position& position, const TokenTrie& trie, const TokenTrie::Node& node,
                         std::span<std::uint32_t> mask);

}  // namespace rushlight::grammar
