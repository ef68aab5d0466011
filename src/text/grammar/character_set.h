#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rushlight::grammar {

constexpr char32_t kLastCharacter = 0x10FFFF;

struct CharacterRange {
  char32_t first;
  char32_t last;

  auto operator<=>(const CharacterRange&) const = default;
};

// A set of code points. Surrogates are in none, since UTF-8 cannot spell them.
class CharacterSet {
 public:
  CharacterSet() = default;
  CharacterSet(std::initializer_list<CharacterRange> ranges) : CharacterSet(std::vector(ranges)) {}
  explicit CharacterSet(std::vector<CharacterRange> ranges);

  static CharacterSet of(char32_t character) { return {{character, character}}; }
  static CharacterSet all() { return {{0, kLastCharacter}}; }
  // A Unicode general category, such as "L", "Lu" or "Letter".
  static std::optional<CharacterSet> category(std::string_view name);

  CharacterSet operator|(const CharacterSet& other) const;
  CharacterSet operator&(const CharacterSet& other) const { return ~(~*this | ~other); }
  CharacterSet operator~() const;
  // With the other case of each letter. `one_way` adds the likes of the Kelvin sign, which lowers to k
  // though k does not rise to it.
  CharacterSet in_either_case(bool one_way) const;

  bool contains(char32_t character) const;
  // In order, and none touches the next.
  const std::vector<CharacterRange>& ranges() const { return ranges_; }
  bool operator<(const CharacterSet& other) const { return ranges_ < other.ranges_; }

 private:
  std::vector<CharacterRange> ranges_;
};

// Fails unless `text` is UTF-8.
std::u32string code_points(std::string_view text);
std::string to_utf8(std::u32string_view characters);

}  // namespace rushlight::grammar
