#include "text/tokenizer/byte_spelling.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

namespace rushlight::tokenization {
namespace {

// Printable Latin-1 stands for itself. The other 68 bytes take the characters from U+0100 on.
struct Alphabet {
  constexpr Alphabet() {
    byte_of.fill(-1);
    char16_t spare = 0x100;
    for (int byte = 0; byte < 256; ++byte) {
      const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      character_of[byte] = printable ? byte : spare++;
      byte_of[character_of[byte]] = byte;
    }
  }

  std::array<char16_t, 256> character_of{};
  std::array<std::int16_t, 256 + 68> byte_of{};
};

constexpr Alphabet kAlphabet;

}  // namespace

void spell_bytes(TextView text, Text& spelled) {
  spelled.at_start = text.at_start;
  spelled.origins.clear();
  spelled.bytes.resize(2 * text.bytes.size());
  char* out = spelled.bytes.data();
  for (size_t at = 0; at < text.bytes.size(); ++at) {
    const char16_t code = kAlphabet.character_of[static_cast<unsigned char>(text.bytes[at])];
    if (code >= 0x80) *out++ = 0xC0 | code >> 6;
    *out++ = code >= 0x80 ? 0x80 | (code & 0x3F) : code;
    if (text.origins) spelled.origins.resize(out - spelled.bytes.data(), text.origins[at]);
  }
  spelled.bytes.resize(out - spelled.bytes.data());
}

Text spell_bytes(TextView text) {
  Text spelled;
  spell_bytes(text, spelled);
  return spelled;
}

void unspell_bytes(std::string& token) {
  std::string bytes;
  for (size_t at = 0; at < token.size();) {
    const std::string_view character = character_at(token, at);
    const char32_t code = code_point(character);
    if (code >= kAlphabet.byte_of.size() || kAlphabet.byte_of[code] < 0) return;
    bytes += static_cast<char>(kAlphabet.byte_of[code]);
    at += character.size();
  }
  token = std::move(bytes);
}

std::string byte_token(unsigned char byte) { return fmt::format("<0x{:02X}>", byte); }

std::optional<char> byte_of_token(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  unsigned char byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace rushlight::tokenization
