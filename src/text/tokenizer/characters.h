#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Stepping through text that is known to be well-formed UTF-8.
namespace rushlight::tokenization {

// What SentencePiece writes for a space.
constexpr std::string_view kSpaceMark = "▁";

inline bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

// The bytes of the character that begins at `at`.
inline std::string_view character_at(std::string_view text, size_t at) {
  const auto lead = static_cast<unsigned char>(text[at]);
  return text.substr(at, lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4);
}

// The bytes of the character that ends at `end`.
inline std::string_view character_before(std::string_view text, size_t end) {
  size_t begin = end - 1;
  while (begin > 0 && is_continuation(text[begin])) --begin;
  return text.substr(begin, end - begin);
}

inline char32_t code_point(std::string_view character) {
  char32_t code = static_cast<unsigned char>(character[0]);
  if (character.size() == 1) return code;
  code &= 0x7F >> character.size();
  for (size_t at = 1; at < character.size(); ++at) code = code << 6 | (character[at] & 0x3F);
  return code;
}

template <class Visit>
void for_each_character(std::string_view text, Visit&& visit) {
  for (size_t at = 0; at < text.size();) {
    const std::string_view character = character_at(text, at);
    visit(character);
    at += character.size();
  }
}

// Common characters that no normal form changes, and that join no other of their kind (CR LF apart).
inline bool is_inert(char32_t code) { return code < 0xA0 || (code >= 0x4E00 && code <= 0x9FFF); }

size_t count_characters(std::string_view text);
std::string to_utf8(char32_t code);

// Unicode's White_Space property.
bool is_space(char32_t code);

// The bytes of white space that `text` begins with, or ends with.
size_t leading_space(std::string_view text);
size_t trailing_space(std::string_view text);

}  // namespace rushlight::tokenization
