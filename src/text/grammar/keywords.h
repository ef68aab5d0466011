#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "text/grammar/shapes.h"
#include "text/grammar/string_formats.h"

namespace rushlight::grammar {

// Reads one schema's keywords, in the forms of any draft. One that is malformed is refused.
// It lives while the schema is being applied, and so also bounds the nesting.
class ShapeSolver::Keywords {
 public:
  struct Bound {
    const json::value* number;
    bool is_lower;
    bool inclusive;
  };
  struct Items {
    std::span<const json::value> first;
    const json::value* rest;
  };
  struct Types {
    unsigned types = kAnyType;
    bool only_integers = false;
  };

  Keywords(ShapeSolver& solver, const json::value& schema);
  Keywords(const Keywords&) = delete;
  Keywords& operator=(const Keywords&) = delete;
  ~Keywords() { --solver_.nesting_; }

  const json::object& schema() const { return schema_; }
  const json::value* find(std::string_view keyword) const { return schema_.if_contains(keyword); }
  // Null unless it is present, in which case it must be of that kind.
  const json::value* find(std::string_view keyword, json::kind kind) const;
  const json::array* list(std::string_view keyword) const;
  const json::object& map(std::string_view keyword) const;
  template <class Work>
  decltype(auto) about(std::string_view keyword, Work&& work) const {
    return solver_.document_.about(&schema_, keyword, std::forward<Work>(work));
  }

  const json::value* reference() const;
  bool is_only_reference() const { return solver_.document_.ignores_siblings() && find("$ref"); }
  Types types() const;
  Counts counts(std::string_view least, std::string_view most) const;
  std::vector<Bound> bounds() const;
  Automaton::Pointer pattern(Dialects dialects) const;
  const StringFormat* format() const;
  // With kEither, it also takes the rare forms that are never written, such as a leap second.
  Automaton::Pointer format_pattern(Dialects dialects) const;
  Items items() const;
  std::vector<std::string_view> required() const;
  // For each property that has one, a list of names or a schema.
  std::vector<const json::key_value_pair*> dependencies() const;
  // Refuses the keywords that cannot be enforced, if they bear on a value of this shape.
  void require_supported(const Shape& shape) const;

 private:
  [[noreturn]] void refuse(std::string_view keyword, std::string_view why) const {
    solver_.document_.refuse(&schema_, keyword, why);
  }
  void require_names(std::string_view keyword, const json::array& names) const;

  ShapeSolver& solver_;
  const json::object& schema_;
};

// The demand that no value meets.
Term impossible();

}  // namespace rushlight::grammar
