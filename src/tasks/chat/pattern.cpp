#include "tasks/chat/pattern.h"

#include <algorithm>

namespace rushlight::chat {
namespace {

constexpr size_t kMaxGap = 16;
constexpr size_t kMaxId = 40;

std::string_view run_of(std::string_view text, bool (*belongs)(char)) {
  return {text.begin(), std::ranges::find_if_not(text, belongs)};
}

std::span<const std::string> starting_with(std::string_view start, std::span<const std::string> names) {
  return std::ranges::equal_range(names, start, {}, [&](const std::string& name) {
    return std::string_view(name).substr(0, start.size());
  });
}

}  // namespace

bool is_name_byte(char byte) {
  return static_cast<unsigned char>(byte) > ' ' &&
         std::string_view(R"("\<>[]{})").find(byte) == std::string_view::npos;
}

PatternMatch match(std::string_view pattern, std::string_view text, std::span<const std::string> names) {
  using enum PatternMatch::Extent;
  PatternMatch found{.extent = kWhole};
  while (!pattern.empty()) {
    const std::string_view left = text.substr(found.length);
    if (left.empty()) return {.extent = kPartial, .rest = pattern};
    const char wanted = pattern.front();
    std::string_view taken = left.substr(0, 1);
    if (wanted == '~') {
      taken = run_of(left, is_space);
      if (taken.size() > kMaxGap) return {};
      pattern.remove_prefix(run_of(pattern.substr(1), is_space).size());
    } else if (wanted == '$') {
      taken = run_of(left, is_name_byte);
      const std::span<const std::string> possible = starting_with(taken, names);
      if (possible.empty()) return {};
      if (taken.size() == left.size()) return {.extent = kPartial, .rest = pattern, .name = taken};
      if (possible.front() != taken) return {};
      found.tool = possible.data() - names.data();
    } else if (wanted == '#') {
      taken = run_of(left, is_name_byte);
      if (taken.empty() || taken.size() > kMaxId) return {};
    } else if (wanted != left.front()) {
      return {};
    }
    found.length += taken.size();
    pattern.remove_prefix(1);
  }
  return found;
}

std::string spell(std::string_view pattern) {
  std::string text(pattern.substr(0, pattern.find_first_of("$#")));
  std::erase(text, '~');
  return text;
}

std::string spell_rest(const PatternMatch& partial, std::span<const std::string> names) {
  const size_t slot = partial.rest.find('$');
  const std::span<const std::string> possible = starting_with(partial.name, names);
  if (slot == std::string_view::npos || possible.size() != 1) return spell(partial.rest);
  return spell(partial.rest) + possible.front().substr(partial.name.size()) +
         spell(partial.rest.substr(slot + 1));
}

}  // namespace rushlight::chat
