#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

// The fixed parts of a reply's syntax are patterns. A character stands for itself, except these:
//   ~  a little white space, or none. White space just after it is how the gap is usually written.
//   $  a tool's name.
//   #  a call's id.
namespace rushlight::chat {

constexpr std::string_view kSpaces = " \t\r\n";

inline bool is_space(char byte) { return kSpaces.find(byte) != kSpaces.npos; }
bool is_name_byte(char byte);

struct PatternMatch {
  enum class Extent { kNone, kPartial, kWhole };

  Extent extent = Extent::kNone;
  size_t length = 0;           // Of the text that a whole match takes.
  std::optional<size_t> tool;  // The name that it found, as an index.
  std::string_view rest;       // What a partial match leaves of the pattern,
  std::string_view name;       // and as much of a name as the text ends with.
};

// How the start of `text` fits. `names` are in order. The match is partial if more text could complete it.
PatternMatch match(std::string_view pattern, std::string_view text, std::span<const std::string> names);

// The usual spelling of a pattern, up to its name or id.
std::string spell(std::string_view pattern);
// What would complete a partial match, as far as that is known.
std::string spell_rest(const PatternMatch& partial, std::span<const std::string> names);

}  // namespace rushlight::chat
