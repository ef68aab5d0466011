#pragma once

#include <deque>
#include <vector>

#include "text/grammar/numbers.h"
#include "text/grammar/strings.h"

// What a grammar compiles to. Every rule here can be met, so a text that has kept to them can be finished.
namespace rushlight::grammar {

struct ValueRule;

struct ArrayRule {
  std::vector<const ValueRule*> items;  // The last is for all further items.
  int min_count = 0;
  int max_count = kNoLimit;

  const ValueRule* item(size_t index) const { return items[std::min(index, items.size() - 1)]; }
};

struct ObjectRule {
  struct Property {
    const ValueRule* value;  // Null if it must be absent.
    bool required;
  };
  // Properties that are not among `names`, which may come once the required ones have. A rule for their keys
  // that is not endless matches none of the names.
  struct Others {
    StringRule key;
    const ValueRule* value;
  };

  Names names;
  std::vector<Property> properties;  // By name.
  std::vector<Others> others;
  int possible_count = 0;  // Of `properties`.
  int required_count = 0;
  int min_count = 0;
  int max_count = kNoLimit;

  // A key that came twice would count twice towards `min_count`, so the keys have to be remembered.
  bool needs_distinct_keys() const { return !others.empty() && min_count > std::max(required_count, 1); }
};

// A JSON value that meets any one of these.
struct ValueRule {
  bool allows_null = false;
  bool allows_true = false;
  bool allows_false = false;
  std::vector<NumberRule> numbers;
  Names literals;
  std::vector<StringRule> strings;
  std::vector<ArrayRule> arrays;
  std::vector<ObjectRule> objects;
};

struct Rules {
  std::deque<ValueRule> values;  // The first is the whole text.
  bool bare = false;             // It is a string with no quotes or escapes.
};

}  // namespace rushlight::grammar
