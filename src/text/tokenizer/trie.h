#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace rushlight::tokenization {

// Finds the keys that a text begins with.
class Trie {
 public:
  struct Entry {
    std::string_view key;  // Not empty.
    std::int32_t value;    // Not negative. Of equal keys, the highest value counts.
  };

  explicit Trie(std::vector<Entry> entries = {});

  // Calls `visit(length, value)` for each key that `text` begins with, shortest first.
  template <class Visit>
  void for_each_prefix(std::string_view text, Visit&& visit) const {
    std::uint32_t node = first_level_[static_cast<unsigned char>(text[0])];
    for (size_t length = 1; node != 0; node = child(node, text[length++])) {
      if (nodes_[node].value >= 0) visit(length, nodes_[node].value);
      if (length == text.size()) break;
    }
  }

 private:
  struct Node {
    std::uint32_t first_child = 0;  // Its children end where those of the next node begin.
    std::int32_t value = -1;
  };

  std::uint32_t child(std::uint32_t node, char byte) const {
    const std::uint32_t first = nodes_[node].first_child;
    const void* label = std::memchr(&labels_[first], byte, nodes_[node + 1].first_child - first);
    return label ? static_cast<const char*>(label) - labels_.data() : 0;
  }

  std::vector<Node> nodes_;  // Breadth first, from the root.
  std::string labels_;       // The byte that leads to each node.
  std::array<std::uint32_t, 256> first_level_{};
};

}  // namespace rushlight::tokenization
