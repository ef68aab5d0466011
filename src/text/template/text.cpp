#include "text/template/text.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/error.h"
#include "text/template/budget.h"

namespace rushlight::jinja {
namespace {

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

bool in_categories(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= first && category <= last;
}

bool matches_at(std::string_view bytes, size_t at, std::string_view wanted) {
  spend(1 + wanted.size() / kBytesCopiedPerStep);
  return bytes.substr(at).starts_with(wanted);
}

}  // namespace

Text::~Text() { release_bytes(charged_); }

void Text::append(const MarkedText& other) {
  if (size() + other.bytes().size() > kMaxTextBytes) {
    fail("the template makes a text of more than {} MiB", kMaxTextBytes >> 20);
  }
  const size_t cost = other.bytes().size() + other.caller_spans().size() * sizeof(MarkedText::Span);
  hold_bytes(cost);
  charged_ += cost;
  marked_ += other;
}

void Text::append(std::string_view bytes, bool from_caller) {
  append(from_caller ? MarkedText::from_caller(std::string(bytes)) : MarkedText::trusted(std::string(bytes)));
}

void Text::append_copies(const Text& other, size_t count) {
  for (size_t i = 0; i < count && other.size() > 0; ++i) append(other);
}

Text Text::slice(size_t begin, size_t end) const {
  Text part;
  part.append(*this, begin, end);
  return part;
}

Character character_at(std::string_view bytes, size_t begin) {
  spend(kStepsPerCharacter);
  utf8proc_int32_t code = 0;
  const auto* start = reinterpret_cast<const utf8proc_uint8_t*>(bytes.data() + begin);
  const utf8proc_ssize_t length = utf8proc_iterate(start, bytes.size() - begin, &code);
  if (length < 1) fail("a string is not UTF-8 at offset {}", begin);
  return {static_cast<char32_t>(code), begin, begin + length};
}

Character character_before(std::string_view bytes, size_t end) {
  size_t begin = end - 1;
  while (begin > 0 && continues_character(bytes[begin])) --begin;
  return character_at(bytes, begin);
}

std::string encode(char32_t code) {
  utf8proc_uint8_t bytes[4];
  return {bytes, bytes + utf8proc_encode_char(code, bytes)};
}

size_t count_characters(std::string_view bytes) {
  spend(bytes.size() / kBytesScannedPerStep);
  return bytes.size() - std::ranges::count_if(bytes, [](char byte) { return continues_character(byte); });
}

size_t character_offset(std::string_view bytes, size_t count) {
  size_t at = 0;
  while (at < bytes.size() && (continues_character(bytes[at]) || count-- > 0)) ++at;
  spend(at / kBytesScannedPerStep);
  return at;
}

size_t find_first(std::string_view bytes, std::string_view wanted, size_t from) {
  if (wanted.empty()) return from;
  size_t at = bytes.find(wanted[0], from);
  while (at != bytes.npos && !matches_at(bytes, at, wanted)) at = bytes.find(wanted[0], at + 1);
  spend((std::min(at, bytes.size()) - from) / kBytesCopiedPerStep);
  return at;
}

size_t find_last(std::string_view bytes, std::string_view wanted) {
  if (wanted.empty()) return bytes.size();
  size_t at = bytes.rfind(wanted[0]);
  while (at != bytes.npos && !matches_at(bytes, at, wanted)) at = bytes.substr(0, at).rfind(wanted[0]);
  spend((bytes.size() - (at == bytes.npos ? 0 : at)) / kBytesScannedPerStep);
  return at;
}

bool is_space(char32_t code) {
  if (code < 0xA0) return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ') || code == 0x85;
  return in_categories(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_letter(char32_t code) { return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO); }

bool is_digit(char32_t code) { return utf8proc_category(code) == UTF8PROC_CATEGORY_ND; }

bool is_alphanumeric(char32_t code) {
  return is_letter(code) || in_categories(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

bool is_printable(char32_t code) {
  return code == ' ' || in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

size_t skip_space(std::string_view bytes, size_t from) {
  while (from < bytes.size()) {
    const Character character = character_at(bytes, from);
    if (!is_space(character.code)) break;
    from = character.end;
  }
  return from;
}

size_t trailing_space(std::string_view bytes) {
  size_t end = bytes.size();
  while (end > 0) {
    const Character character = character_before(bytes, end);
    if (!is_space(character.code)) break;
    end = character.begin;
  }
  return end;
}

}  // namespace rushlight::jinja
