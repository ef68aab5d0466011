#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rushlight/types.h"

namespace rushlight::tokenization {

// Each token's spelling, and the way back. An id that no file names has an empty spelling.
class Vocabulary {
 public:
  static constexpr int kIdBits = 20;
  static constexpr Token kMaxSize = (1 << kIdBits) - 1;  // The largest published has 902,000 tokens.
  static constexpr size_t kMaxSpellingBytes = 8192;

  void reserve(size_t tokens);
  // A token that is not `learned` lies outside the subword model, which never produces it.
  void add(Token id, std::string_view spelling, bool learned = true);
  void make_control(Token id) { entries_[id].control = true; }

  Token size() const { return entries_.size(); }
  std::string_view spelling(Token id) const { return {&bytes_[entries_[id].offset], entries_[id].length}; }
  bool is_learned(Token id) const { return entries_[id].learned; }
  bool is_control(Token id) const { return entries_[id].control; }

  // Of two tokens with one spelling, the one added later.
  std::optional<Token> find(std::string_view spelling) const {
    const Token id = look_up(spelling);
    return id >= 0 ? std::optional(id) : std::nullopt;
  }
  std::optional<Token> find_learned(std::string_view spelling) const {
    const Token id = look_up(spelling);
    return id >= 0 && is_learned(id) ? std::optional(id) : std::nullopt;
  }

 private:
  struct Entry {
    std::uint32_t offset = 0;
    std::uint16_t length = 0;
    bool learned = false;
    bool control = false;
  };

  // Negative if there is none. (GCC returns an optional through memory, which stalls the inner loops.)
  Token look_up(std::string_view spelling) const;
  // The slot that holds `spelling`, or the free one where it belongs.
  size_t slot_of(std::string_view spelling, std::uint64_t hash) const;
  void index(Token id);

  std::string bytes_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> slots_ = {0};  // Zero, or some bits of the hash above id + 1.
  size_t count_ = 0;
};

}  // namespace rushlight::tokenization
