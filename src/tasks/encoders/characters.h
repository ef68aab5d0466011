#pragma once

#include <string_view>

#include "text/tokenizer/characters.h"

namespace rushlight {

// Converts between the characters and the bytes of well-formed UTF-8, in time that grows with the distance
// from the last place asked for.
class CharacterCursor {
 public:
  explicit CharacterCursor(std::string_view text) : text_(text) {}

  size_t byte_of(size_t character) {
    while (character_ < character && byte_ < text_.size()) step();
    for (; character_ > character; --character_) byte_ -= tokenization::character_before(text_, byte_).size();
    return byte_;
  }

  // `byte` is not before the last place.
  size_t character_of(size_t byte) {
    while (byte_ < byte) step();
    return character_;
  }

  // Zero past the end.
  char32_t code_at(size_t character) {
    return byte_of(character) < text_.size()
               ? tokenization::code_point(tokenization::character_at(text_, byte_))
               : 0;
  }

  std::string_view slice(size_t begin, size_t end) {
    const size_t first = byte_of(begin);
    return text_.substr(first, byte_of(end) - first);
  }

 private:
  void step() {
    byte_ += tokenization::character_at(text_, byte_).size();
    ++character_;
  }

  std::string_view text_;
  size_t byte_ = 0;
  size_t character_ = 0;
};

// Chinese and Japanese put no space between words, so Unicode lets one begin and end at any ideograph or
// hiragana.
inline bool stands_alone(char32_t code) {
  return (code >= 0x3041 && code <= 0x3096) || (code >= 0x3400 && code <= 0x9FFF) ||
         (code >= 0xF900 && code <= 0xFAFF) || (code >= 0x20000 && code <= 0x3FFFF);
}

}  // namespace rushlight
