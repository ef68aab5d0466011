#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "rushlight/types.h"

namespace rushlight::grammar {

// Tokens by their bytes. A node's children lie together, and so do all the tokens under it.
class TokenTrie {
 public:
  struct Entry {
    std::string_view bytes;
    Token token;
  };
  struct Node {
    std::uint32_t first_child = 0;
    std::uint32_t first_token = 0;
    std::uint32_t own_tokens_end = 0;
    std::uint16_t child_count = 0;
    unsigned char byte = 0;
  };

  TokenTrie() = default;
  explicit TokenTrie(std::vector<Entry> entries);

  const Node& root() const { return nodes_.front(); }
  std::span<const Node> children(const Node& node) const {
    return {nodes_.data() + node.first_child, node.child_count};
  }
  // Null if there is none.
  const Node* child(const Node& node, unsigned char byte) const;
  // Those that end at the node.
  std::span<const Token> tokens(const Node& node) const {
    return {tokens_.data() + node.first_token, tokens_.data() + node.own_tokens_end};
  }
  // Those, and the longer ones.
  std::span<const Token> tokens_under(const Node& node) const;

 private:
  void fill(size_t node, std::span<const Entry> entries, size_t depth);

  std::vector<Node> nodes_;
  std::vector<Token> tokens_;
};

}  // namespace rushlight::grammar
