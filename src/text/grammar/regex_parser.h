#pragma once

#include <string_view>
#include <vector>

#include "text/grammar/character_set.h"

namespace rushlight::grammar {

// ECMAScript, which JSON Schema names, and Python, in which many validators are written, disagree on \d, \w,
// \s, `.` and `$` at the edges. A text that must match is held to both; one that must not, to neither.
enum class Dialects { kBoth, kEither };

struct Expression {
  enum class Kind { kCharacter, kSequence, kAlternatives, kRepeat, kBegin, kEnd, kAhead, kNotAhead };
  static constexpr int kUnbounded = -1;

  Kind kind = Kind::kSequence;
  std::vector<Expression> parts;
  int set = 0;  // For kCharacter, an index into ParsedRegex::sets.
  int min = 0;
  int max = 0;
};

struct ParsedRegex {
  Expression root;
  std::vector<CharacterSet> sets;
  size_t steps = 0;  // Of work so far.

  // Fails once the pattern has cost too much.
  void spend(size_t more);
};

ParsedRegex parse_regex(std::string_view pattern, Dialects dialects);

}  // namespace rushlight::grammar
