#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rushlight::grammar {

struct StringFormat {
  // Each is for the whole string.
  std::string pattern;  // Only strings of the format match.
  std::string outline;  // All of them match. Empty if that is so of `pattern`.
  std::optional<int> max_length;
};

// A value of `format`. Null for a name that JSON Schema does not define, which is only an annotation.
// Fails for one that it defines but that cannot be enforced.
const StringFormat* find_format(std::string_view name);

}  // namespace rushlight::grammar
