#include "text/grammar/token_trie.h"

#include <algorithm>

namespace rushlight::grammar {

TokenTrie::TokenTrie(std::vector<Entry> entries) : nodes_(1) {
  std::ranges::stable_sort(entries, {}, &Entry::bytes);
  fill(0, entries, 0);
  nodes_.shrink_to_fit();
}

// `entries` share their first `depth` bytes.
void TokenTrie::fill(size_t node, std::span<const Entry> entries, size_t depth) {
  nodes_[node].first_token = tokens_.size();
  for (; !entries.empty() && entries.front().bytes.size() == depth; entries = entries.subspan(1)) {
    tokens_.push_back(entries.front().token);
  }
  nodes_[node].own_tokens_end = tokens_.size();
  const size_t first_child = nodes_[node].first_child = nodes_.size();
  for (const Entry& entry : entries) {
    const unsigned char byte = entry.bytes[depth];
    if (nodes_.size() == first_child || nodes_.back().byte != byte) nodes_.push_back({.byte = byte});
  }
  nodes_[node].child_count = nodes_.size() - first_child;
  for (size_t child = first_child; !entries.empty(); ++child) {
    const char byte = entries.front().bytes[depth];
    const auto end =
        std::ranges::partition_point(entries, [&](const Entry& entry) { return entry.bytes[depth] == byte; });
    fill(child, {entries.begin(), end}, depth + 1);
    entries = {end, entries.end()};
  }
}

const TokenTrie::Node* TokenTrie::child(const Node& node, unsigned char byte) const {
  const std::span<const Node> all = children(node);
  const auto found = std::ranges::lower_bound(all, byte, {}, &Node::byte);
  return found != all.end() && found->byte == byte ? &*found : nullptr;
}

std::span<const Token> TokenTrie::tokens_under(const Node& node) const {
  const Node* last = &node;
  while (last->child_count > 0) last = &children(*last).back();
  return {tokens_.data() + node.first_token, tokens_.data() + last->own_tokens_end};
}

}  // namespace rushlight::grammar
