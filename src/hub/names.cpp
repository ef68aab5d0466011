#include "hub/names.h"

#include <algorithm>

#include "base/error.h"

namespace rushlight::hub {
namespace {

bool is_name_part(std::string_view part) {
  constexpr size_t kMaxLength = 96;
  return !part.empty() && part.size() <= kMaxLength && is_word_character(part.front()) &&
         is_word_character(part.back()) && part.find("--") == part.npos && part.find("..") == part.npos &&
         std::ranges::all_of(part, [](char c) { return is_word_character(c) || c == '-' || c == '.'; });
}

}  // namespace

bool is_hash(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

bool is_repository_name(std::string_view text) {
  const size_t slash = text.find('/');
  return slash != text.npos && is_name_part(text.substr(0, slash)) && is_name_part(text.substr(slash + 1));
}

void require_contained(std::string_view name, std::string_view subject) {
  constexpr size_t kMaxLength = 1024;
  if (name.size() > kMaxLength) fail("{} has {} bytes; the limit is {}", subject, name.size(), kMaxLength);
  if (name.find('\0') != name.npos) fail("{} has a NUL character in it", subject);
  const std::string enclosed = fmt::format("/{}/", name);
  for (const char* step : {"//", "/./", "/../"}) {
    if (enclosed.find(step) != enclosed.npos) {
      fail("{} must stay inside the repository, but is '{}'", subject, name);
    }
  }
}

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::string upper_case(std::string text) {
  for (char& c : text) {
    if (c >= 'a' && c <= 'z') c += 'A' - 'a';
  }
  return text;
}

std::string trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(kSpace) + 1));
}

}  // namespace rushlight::hub
