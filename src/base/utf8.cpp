#include "base/utf8.h"

#include <cstdint>
#include <cstring>
#include <utility>

#include "base/error.h"

namespace rushlight {
namespace {

constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

struct Character {
  size_t length;  // The bytes that fit a character so far; at least one.
  enum { kWhole, kUnfinished, kIllFormed } state;
};

// The first character of `bytes`, by table 3-7 of the Unicode standard. utf8proc cannot tell an
// unfinished character from an ill-formed one, nor how many bytes one replacement stands for.
inline Character first_character(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return {1, Character::kWhole};
  if (lead < 0xC2 || lead > 0xF4) return {1, Character::kIllFormed};
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (size_t at = 1; at < length; ++at, lowest = 0x80, highest = 0xBF) {
    if (at == bytes.size()) return {at, Character::kUnfinished};
    const auto byte = static_cast<unsigned char>(bytes[at]);
    if (byte < lowest || byte > highest) return {at, Character::kIllFormed};
  }
  return {length, Character::kWhole};
}

}  // namespace

size_t valid_utf8_prefix(std::string_view bytes) {
  size_t at = 0;
  while (at < bytes.size()) {
    if (std::uint64_t eight = 0; at + sizeof eight <= bytes.size()) {
      std::memcpy(&eight, &bytes[at], sizeof eight);
      if ((eight & 0x8080808080808080) == 0) {
        at += sizeof eight;
        continue;
      }
    }
    const Character character = first_character(bytes.substr(at));
    if (character.state != Character::kWhole) break;
    at += character.length;
  }
  return at;
}

void require_utf8(std::string_view bytes, std::string_view subject) {
  const size_t valid = valid_utf8_prefix(bytes);
  if (valid == bytes.size()) return;
  fail("{} is not UTF-8: byte {:#04x} at offset {}", subject, static_cast<unsigned char>(bytes[valid]),
       valid);
}

std::string Utf8Stream::push(std::string_view bytes) {
  const std::string joined = std::exchange(unfinished_, {}).append(bytes);
  std::string text;
  for (std::string_view rest = joined; !rest.empty();) {
    const size_t valid = valid_utf8_prefix(rest);
    text += rest.substr(0, valid);
    rest.remove_prefix(valid);
    if (rest.empty()) break;
    const Character character = first_character(rest);
    if (character.state == Character::kUnfinished) {
      unfinished_ = rest;
    } else {
      text += kReplacement;
    }
    rest.remove_prefix(character.length);
  }
  return text;
}

std::string Utf8Stream::finish() {
  return std::string(std::exchange(unfinished_, {}).empty() ? "" : kReplacement);
}

std::string repair_utf8(std::string_view bytes) {
  Utf8Stream stream;
  std::string text = stream.push(bytes);
  return text.append(stream.finish());
}

}  // namespace rushlight
