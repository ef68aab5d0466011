#pragma once

#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <vector>

#include "text/grammar/numbers.h"
#include "text/grammar/regex.h"
#include "text/grammar/schema_document.h"
#include "text/grammar/strings.h"

// Takes the logic out of a schema. Whatever its $ref, allOf, anyOf, oneOf, not and if say of one value
// becomes a list of plain shapes, any of which the value may have. What they say of its members is only
// noted, and solved when its turn comes, which is how recursive schemas stay finite.
namespace rushlight::grammar {

// One demand on a value.
struct Term {
  enum class Kind { kEquals, kMeets, kDiffers, kFails };

  Kind kind;
  const json::value* subject;  // A constant or a schema.

  auto operator<=>(const Term&) const = default;
};

// Demands that must all hold.
using Terms = std::vector<Term>;

// A bit for each.
enum Type : unsigned {
  kNull = 1,
  kTrue = 2,
  kFalse = 4,
  kNumber = 8,
  kString = 16,
  kArray = 32,
  kObject = 64,
  kAnyType = 127
};

struct Counts {
  int min = 0;
  int max = kNoLimit;

  void narrow(int least, int most) { *this = {std::max(min, least), std::min(max, most)}; }
};

// The types that a value may have, and what is asked of it as each.
struct Shape {
  struct Member {
    bool required = false;
    Terms terms;
  };

  unsigned types = kAnyType;
  NumberRule number;

  Automaton::Pointer pattern = Automaton::any_text();
  std::shared_ptr<const Names> literals;  // If it must be one of a list.
  Counts length;

  std::vector<Terms> items = {{}};  // The last is for all further items.
  Counts item_count;

  std::vector<const json::object*> property_schemas;  // Those with properties, patterns or additional ones.
  std::map<std::string_view, Member> members;         // What is asked beyond those.
  Terms keys;
  Counts property_count;

  bool allows_string(std::u32string_view text) const;
  // Gives the first `count` items terms of their own.
  void separate_items(size_t count);
};

using Shapes = std::vector<Shape>;

class ShapeSolver {
 public:
  explicit ShapeSolver(const SchemaDocument& document) : document_(document) {}

  // All values of these shapes meet the terms. Under a negation, some that meet them may be left out.
  // Equal terms give the same list, at the same address.
  const Shapes& solve(const Terms& terms);

  // The properties that `shape` knows by name.
  static std::vector<std::string_view> names(const Shape& shape);
  Terms property_terms(const Shape& shape, std::string_view name);
  // A key of the patternProperties of `schema`.
  Automaton::Pointer key_pattern(const json::object& schema, std::string_view pattern, Dialects dialects);
  // Fails once the schema has cost too much.
  void spend(size_t steps);
  // Spends what it cost to make, the first time.
  Automaton::Pointer paid_for(Automaton::Pointer automaton);

 private:
  class Keywords;
  // To prove that two schemas share no value, what is uncertain must be let in rather than left out.
  enum class Doubt { kLeaveOut, kLetIn };

  // In shapes.cpp: the values of a shape that meet a schema, or equal a constant.
  Shapes meeting(Shape shape, const json::value& schema);
  Shapes meeting(Shapes shapes, const json::value& schema);
  Shapes meeting_logic(Shapes shapes, const Keywords& keywords);
  Shapes meeting_one(const Shape& shape, const json::array& branches);
  Shapes meeting_dependency(const Shape& shape, std::string_view name, const json::value& dependency);
  Shapes equal_to_any(const Shape& shape, std::span<const json::value> constants);
  void narrow_number(Shape& shape, const Keywords& keywords);
  void narrow_string(Shape& shape, const Keywords& keywords);
  void narrow_array(Shape& shape, const Keywords& keywords);
  void narrow_object(Shape& shape, const Keywords& keywords);
  void add_property_terms(Terms& terms, const json::object& schema, std::string_view name, Doubt doubt);

  // In negation.cpp: those that fail it, or differ.
  Shapes failing(Shape shape, const json::value& schema);
  Shapes failing(Shapes shapes, const json::value& schema);
  Shapes differing(Shape shape, std::span<const json::value> constants);
  Shapes differing(const Shape& shape, const json::value& constant);
  void break_logic(const Shape& shape, const Keywords& keywords, Shapes& results);
  void break_number(const Shape& shape, const Keywords& keywords, Shapes& results);
  void break_string(const Shape& shape, const Keywords& keywords, Shapes& results);
  void break_array(const Shape& shape, const Keywords& keywords, Shapes& results);
  void break_object(const Shape& shape, const Keywords& keywords, Shapes& results);
  void break_counts(const Shape& shape, Type type, Counts Shape::* counts, Counts allowed, Shapes& results);
  void break_item(const Shape& shape, size_t index, Term term, Shapes& results);
  void break_property(const Shape& shape, std::string_view name, Term term, Shapes& results);
  void omit_property(const Shape& shape, std::string_view name, Shapes& results);
  bool may_be_met(const Terms& terms);
  unsigned possible_types(const Shape& shape, int depth);

  // `pattern` outlives the solver.
  Automaton::Pointer compiled(std::string_view pattern, Extent extent, Dialects dialects);
  // Adds the shape, less the types that it plainly cannot have, if any are left.
  void keep(Shape shape, Shapes& results);
  void keep(Shapes shapes, Shapes& results);
  // The same for `shape` as one type, after `change`.
  template <class Change>
  void keep_changed(const Shape& shape, Type type, Shapes& results, Change change) {
    if (!(shape.types & type)) return;
    Shape changed = shape;
    changed.types = type;
    change(changed);
    keep(std::move(changed), results);
  }

  const SchemaDocument& document_;
  std::map<std::pair<Doubt, Terms>, Shapes> solved_;
  std::map<std::pair<const char*, Dialects>, Automaton::Pointer> patterns_;
  std::set<std::uint64_t> paid_;  // Automata, by serial number.
  Doubt doubt_ = Doubt::kLeaveOut;
  int nesting_ = 0;    // Of schemas that are being applied.
  int lookahead_ = 0;  // Of members that are being solved before their turn.
  size_t steps_ = 0;
};

}  // namespace rushlight::grammar
