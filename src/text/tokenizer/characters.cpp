#include "text/tokenizer/characters.h"

#include <utf8proc.h>

#include <algorithm>

namespace rushlight::tokenization {

size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation);
}

std::string to_utf8(char32_t code) {
  utf8proc_uint8_t bytes[4];
  return {bytes, bytes + utf8proc_encode_char(code, bytes)};
}

bool is_space(char32_t code) {
  if (code < 0xA0) return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85;
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

size_t leading_space(std::string_view text) {
  size_t at = 0;
  while (at < text.size() && is_space(code_point(character_at(text, at))))
    at += character_at(text, at).size();
  return at;
}

size_t trailing_space(std::string_view text) {
  size_t at = text.size();
  while (at > 0 && is_space(code_point(character_before(text, at)))) at -= character_before(text, at).size();
  return text.size() - at;
}

}  // namespace rushlight::tokenization
