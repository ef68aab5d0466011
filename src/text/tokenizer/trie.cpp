#include "text/tokenizer/trie.h"

#include <algorithm>
#include <queue>

namespace rushlight::tokenization {

Trie::Trie(std::vector<Entry> entries) : labels_(1, '\0') {
  std::ranges::sort(entries, [](const Entry& left, const Entry& right) {
    const int order = left.key.compare(right.key);
    return order != 0 ? order < 0 : left.value < right.value;
  });
  // The entries below a node, which share their first `depth` bytes.
  struct Branch {
    std::uint32_t begin, end, depth;
  };
  std::queue<Branch> branches;
  for (branches.push({0, static_cast<std::uint32_t>(entries.size()), 0}); !branches.empty(); branches.pop()) {
    auto [at, end, depth] = branches.front();
    Node& node = nodes_.emplace_back(Node{.first_child = static_cast<std::uint32_t>(labels_.size())});
    for (; at < end && entries[at].key.size() == depth; ++at) node.value = entries[at].value;
    while (at < end) {
      const std::uint32_t begin = at;
      const char byte = entries[at].key[depth];
      while (at < end && entries[at].key[depth] == byte) ++at;
      if (depth == 0) first_level_[static_cast<unsigned char>(byte)] = labels_.size();
      labels_ += byte;
      branches.push({begin, at, depth + 1});
    }
  }
  nodes_.push_back({.first_child = static_cast<std::uint32_t>(labels_.size())});
  nodes_.shrink_to_fit();
}

}  // namespace rushlight::tokenization
