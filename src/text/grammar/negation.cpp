// The values that fail a schema, for oneOf, not and if. A value fails by breaking any one keyword, so each
// way of breaking one gives a shape.

#include <utility>

#include "text/grammar/keywords.h"
#include "text/grammar/shapes.h"

namespace rushlight::grammar {
namespace {

using Kind = Term::Kind;

// The ways to fail several schemas multiply. The first, which leave properties out, are the most general.
constexpr size_t kMaxWays = 32;
// How many levels of members are examined to tell that a shape has no values.
constexpr int kMaxLookahead = 3;

}  // namespace

unsigned ShapeSolver::possible_types(const Shape& shape, int depth) {
  const auto is_possible = [&](const Terms& terms) {
    return std::ranges::any_of(solve(terms),
                               [&](const Shape& inner) { return possible_types(inner, depth + 1) != 0; });
  };
  unsigned types = shape.types;
  if (depth == kMaxLookahead) return types;
  for (int at = 0; (types & kArray) && at < std::min<int>(shape.item_count.min, shape.items.size()); ++at) {
    if (!is_possible(shape.items[at])) types &= ~kArray;
  }
  for (const auto& [name, member] : shape.members) {
    if ((types & kObject) && member.required && !is_possible(property_terms(shape, name))) types &= ~kObject;
  }
  return types;
}

bool ShapeSolver::may_be_met(const Terms& terms) {
  if (lookahead_ == kMaxLookahead) return true;
  ++lookahead_;
  const bool possible = !solve(terms).empty();
  --lookahead_;
  return possible;
}

Shapes ShapeSolver::failing(Shapes shapes, const json::value& schema) {
  Shapes results;
  for (size_t at = 0; at < shapes.size(); ++at) {
    Shapes ways = failing(std::move(shapes[at]), schema);
    const size_t later = shapes.size() - at - 1;  // Each keeps room for one.
    const size_t room = kMaxWays - std::min(kMaxWays - 1, results.size() + later);
    if (ways.size() > room) ways.resize(room);
    keep(std::move(ways), results);
  }
  return results;
}

Shapes ShapeSolver::failing(Shape shape, const json::value& schema) {
  Shapes results;
  // Most often, as with the branches of a tagged union, no value of the shape meets the schema anyway.
  unsigned shared_types = 0;
  if (doubt_ == Doubt::kLeaveOut) {
    doubt_ = Doubt::kLetIn;
    for (const Shape& shared : meeting(shape, schema)) shared_types |= possible_types(shared, 0);
    doubt_ = Doubt::kLeaveOut;
  }
  if (shared_types == 0) {
    results.push_back(std::move(shape));
    return results;
  }
  Shape apart = shape;
  apart.types &= ~shared_types;
  keep(std::move(apart), results);
  shape.types = shared_types;
  if (schema.is_bool()) return results;

  const Keywords keywords(*this, schema);
  if (const json::value* target = keywords.reference()) keep(failing(shape, *target), results);
  if (keywords.is_only_reference()) return results;
  keywords.require_supported(shape);
  if (shape.types & kNumber) break_number(shape, keywords, results);
  if (shape.types & kString) break_string(shape, keywords, results);
  if (shape.types & kArray) break_array(shape, keywords, results);
  if (shape.types & kObject) break_object(shape, keywords, results);
  break_logic(shape, keywords, results);
  return results;
}

void ShapeSolver::break_logic(const Shape& shape, const Keywords& keywords, Shapes& results) {
  if (const json::value* constant = keywords.find("const")) keep(differing(shape, *constant), results);
  if (const json::array* constants = keywords.list("enum")) {
    keep(differing(shape, std::span(*constants)), results);
  }
  if (const json::array* parts = keywords.list("allOf")) {
    for (const json::value& part : *parts) keep(failing(shape, part), results);
  }
  for (const std::string_view keyword : {"anyOf", "oneOf"}) {
    const json::array* branches = keywords.list(keyword);
    if (!branches) continue;
    Shapes none = {shape};
    for (const json::value& branch : *branches) none = failing(std::move(none), branch);
    keep(std::move(none), results);
  }
  if (const json::array* branches = keywords.list("oneOf")) {
    for (auto first = branches->begin(); first != branches->end(); ++first) {
      const Shapes once = meeting(shape, *first);
      for (auto second = first + 1; second != branches->end(); ++second) {
        keep(meeting(once, *second), results);
      }
    }
  }
  if (const json::value* condition = keywords.find("if")) {
    if (const json::value* then = keywords.find("then")) {
      keep(failing(meeting(shape, *condition), *then), results);
    }
    if (const json::value* other = keywords.find("else")) {
      keep(failing(failing(shape, *condition), *other), results);
    }
  }
  if (const json::value* forbidden = keywords.find("not")) keep(meeting(shape, *forbidden), results);
}

void ShapeSolver::break_counts(const Shape& shape, Type type, Counts Shape::* counts, Counts allowed,
                               Shapes& results) {
  if (allowed.min > 0) {
    keep_changed(shape, type, results, [&](Shape& fewer) { (fewer.*counts).narrow(0, allowed.min - 1); });
  }
  if (allowed.max < kNoLimit) {
    keep_changed(shape, type, results,
                 [&](Shape& more) { (more.*counts).narrow(allowed.max + 1, kNoLimit); });
  }
}

void ShapeSolver::break_number(const Shape& shape, const Keywords& keywords, Shapes& results) {
  const auto keep_if = [&](const auto& change) {
    keep_changed(shape, kNumber, results, [&](Shape& changed) { change(changed.number); });
  };
  if (keywords.types().only_integers) keep_if([](NumberRule& rule) { rule.forbid_integer(); });
  for (const Keywords::Bound& bound : keywords.bounds()) {
    keep_if([&](NumberRule& rule) {
      bound.is_lower ? rule.require_below(*bound.number, !bound.inclusive)
                     : rule.require_above(*bound.number, !bound.inclusive);
    });
  }
  if (const json::value* step = keywords.find("multipleOf")) {
    keep_if([&](NumberRule& rule) { rule.forbid_multiple(*step); });
  }
}

void ShapeSolver::break_string(const Shape& shape, const Keywords& keywords, Shapes& results) {
  break_counts(shape, kString, &Shape::length, keywords.counts("minLength", "maxLength"), results);
  const auto forbid = [&](std::string_view keyword, const Automaton::Pointer& pattern) {
    keep_changed(shape, kString, results, [&](Shape& text) {
      text.pattern =
          keywords.about(keyword, [&] { return paid_for(Automaton::without(text.pattern, pattern)); });
    });
  };
  if (const auto pattern = keywords.pattern(Dialects::kEither)) forbid("pattern", pattern);
  if (const auto pattern = keywords.format_pattern(Dialects::kEither)) forbid("format", pattern);
}

void ShapeSolver::break_item(const Shape& shape, size_t index, Term term, Shapes& results) {
  keep_changed(shape, kArray, results, [&](Shape& array) {
    array.item_count.narrow(index + 1, kNoLimit);
    array.separate_items(index + 1);
    array.items[index].push_back(term);
    if (!may_be_met(array.items[index])) array.types = 0;
  });
}

// Of the items that share one schema, only the first is tried as the one at fault.
void ShapeSolver::break_array(const Shape& shape, const Keywords& keywords, Shapes& results) {
  break_counts(shape, kArray, &Shape::item_count, keywords.counts("minItems", "maxItems"), results);
  const auto [first, rest] = keywords.items();
  for (size_t at = 0; at < std::max(first.size() + 1, shape.items.size()); ++at) {
    const json::value* schema = at < first.size() ? &first[at] : rest;
    if (schema) break_item(shape, at, {Kind::kFails, schema}, results);
  }
}

void ShapeSolver::omit_property(const Shape& shape, std::string_view name, Shapes& results) {
  keep_changed(shape, kObject, results, [&](Shape& object) {
    Shape::Member& member = object.members[name];
    member.terms = {impossible()};
    if (member.required) object.types = 0;
  });
}

void ShapeSolver::break_property(const Shape& shape, std::string_view name, Term term, Shapes& results) {
  Terms terms = property_terms(shape, name);
  terms.push_back(term);
  if (!may_be_met(terms)) return;
  keep_changed(shape, kObject, results, [&](Shape& object) {
    object.members[name].required = true;
    object.members[name].terms.push_back(term);
  });
}

// Only the properties that either side names are tried as the one at fault.
void ShapeSolver::break_object(const Shape& shape, const Keywords& keywords, Shapes& results) {
  for (const std::string_view name : keywords.required()) omit_property(shape, name, results);
  break_counts(shape, kObject, &Shape::property_count, keywords.counts("minProperties", "maxProperties"),
               results);
  Shape both = shape;
  both.property_schemas.push_back(&keywords.schema());
  for (const std::string_view name : names(both)) {
    Terms terms;
    add_property_terms(terms, keywords.schema(), name, Doubt::kLetIn);
    for (const Term& term : terms) break_property(shape, name, {Kind::kFails, term.subject}, results);
  }
  for (const json::key_value_pair* dependency : keywords.dependencies()) {
    Shape present = shape;
    present.types = kObject;
    present.members[dependency->key()].required = true;
    if (const json::array* others = dependency->value().if_array()) {
      for (const json::value& other : *others) omit_property(present, other.get_string(), results);
    } else {
      keep(failing(std::move(present), dependency->value()), results);
    }
  }
}

Shapes ShapeSolver::differing(Shape shape, std::span<const json::value> constants) {
  Names texts;
  for (const json::value& constant : constants) {
    if (constant.is_string()) texts.push_back(code_points(constant.get_string()));
  }
  if (!texts.empty() && (shape.types & kString)) {
    shape.pattern = paid_for(Automaton::without(shape.pattern, Automaton::one_of(texts)));
  }
  Shapes shapes;
  keep(std::move(shape), shapes);
  for (const json::value& constant : constants) {
    if (constant.is_string()) continue;
    Shapes results;
    for (const Shape& so_far : shapes) keep(differing(so_far, constant), results);
    shapes = std::move(results);
  }
  return shapes;
}

Shapes ShapeSolver::differing(const Shape& shape, const json::value& constant) {
  if (doubt_ == Doubt::kLetIn) return {shape};
  if (constant.is_string()) return differing(shape, std::span(&constant, 1));
  Shapes results;
  Shape other_types = shape;
  other_types.types &= ~(constant.is_null()     ? kNull
                         : constant.is_bool()   ? (constant.get_bool() ? kTrue : kFalse)
                         : constant.is_number() ? kNumber
                         : constant.is_array()  ? kArray
                                                : kObject);
  keep(std::move(other_types), results);
  if (constant.is_number()) {
    keep_changed(shape, kNumber, results, [&](Shape& less) { less.number.require_below(constant, false); });
    keep_changed(shape, kNumber, results, [&](Shape& more) { more.number.require_above(constant, false); });
  }
  if (const json::array* items = constant.if_array()) {
    const int size = items->size();
    break_counts(shape, kArray, &Shape::item_count, {size, size}, results);
    for (int at = 0; at < size; ++at) break_item(shape, at, {Kind::kDiffers, &(*items)[at]}, results);
  }
  if (const json::object* members = constant.if_object()) {
    break_counts(shape, kObject, &Shape::property_count, {0, static_cast<int>(members->size())}, results);
    for (const json::key_value_pair& member : *members) {
      omit_property(shape, member.key(), results);
      break_property(shape, member.key(), {Kind::kDiffers, &member.value()}, results);
    }
  }
  return results;
}

}  // namespace rushlight::grammar
