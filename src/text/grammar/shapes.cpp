#include "text/grammar/shapes.h"

#include <utility>

#include "text/grammar/keywords.h"

namespace rushlight::grammar {
namespace {

using Kind = Term::Kind;

constexpr size_t kMaxShapes = 2048;
constexpr size_t kMaxSteps = 20'000'000;
constexpr size_t kShapeSteps = 20;

void add(Terms& terms, const json::value* schema) {
  if (schema) terms.push_back({Kind::kMeets, schema});
}

bool asks_nothing(const Term& term) {
  const json::value& schema = *term.subject;
  return term.kind == Kind::kMeets &&
         (schema.is_bool() ? schema.get_bool() : schema.is_object() && schema.get_object().empty());
}

size_t size_of(const Shape& shape) {
  size_t size = kShapeSteps + 4 * shape.members.size() + shape.property_schemas.size();
  for (const Terms& terms : shape.items) size += 2 + terms.size();
  return size;
}

}  // namespace

bool Shape::allows_string(std::u32string_view text) const {
  return (types & kString) && std::ssize(text) >= length.min && std::ssize(text) <= length.max &&
         pattern->accepts(text) &&
         (!literals || std::binary_search(literals->begin(), literals->end(), text));
}

void Shape::separate_items(size_t count) {
  if (items.size() <= count) items.resize(count + 1, Terms(items.back()));
}

void ShapeSolver::spend(size_t steps) {
  steps_ += steps;
  if (steps_ > kMaxSteps) {
    fail("the schema is too complex: the limit is {} steps to compile", kMaxSteps);
  }
}

Automaton::Pointer ShapeSolver::paid_for(Automaton::Pointer automaton) {
  if (paid_.insert(automaton->serial_number()).second) spend(automaton->cost());
  return automaton;
}

Automaton::Pointer ShapeSolver::compiled(std::string_view pattern, Extent extent, Dialects dialects) {
  Automaton::Pointer& automaton = patterns_[{pattern.data(), dialects}];
  if (!automaton) automaton = paid_for(compile_regex(pattern, extent, dialects));
  return automaton;
}

Automaton::Pointer ShapeSolver::key_pattern(const json::object& schema, std::string_view pattern,
                                            Dialects dialects) {
  return document_.about(&schema, "patternProperties",
                         [&] { return compiled(pattern, Extent::kAnywhere, dialects); });
}

const Shapes& ShapeSolver::solve(const Terms& terms) {
  spend(1 + terms.size() * terms.size());
  Terms distinct;
  for (const Term& term : terms) {
    if (!asks_nothing(term) && std::ranges::find(distinct, term) == distinct.end()) distinct.push_back(term);
  }
  std::pair key(doubt_, distinct);
  std::ranges::sort(key.second);
  if (const auto known = solved_.find(key); known != solved_.end()) return known->second;

  // Negations come last, when most is known of the value. Addresses must not decide the order.
  std::ranges::stable_sort(distinct, {}, &Term::kind);
  Shapes shapes(1);
  for (const auto& [kind, subject] : distinct) {
    Shapes results;
    for (Shape& shape : shapes) {
      keep(kind == Kind::kMeets    ? meeting(std::move(shape), *subject)
           : kind == Kind::kFails  ? failing(std::move(shape), *subject)
           : kind == Kind::kEquals ? equal_to_any(shape, {subject, 1})
                                   : differing(shape, *subject),
           results);
    }
    shapes = std::move(results);
  }
  return solved_.emplace(std::move(key), std::move(shapes)).first->second;
}

void ShapeSolver::keep(Shape shape, Shapes& results) {
  spend(size_of(shape));
  const auto drop_if = [&](Type type, bool empty) { shape.types &= empty ? ~type : kAnyType; };
  drop_if(kNumber, (shape.types & kNumber) && shape.number.is_empty());
  drop_if(kArray, shape.item_count.min > shape.item_count.max);
  drop_if(kObject, shape.property_count.min > shape.property_count.max);
  drop_if(kString, shape.length.min > shape.length.max || shape.pattern->states() == 0);
  if (shape.literals) {
    for (const std::u32string& literal : *shape.literals) spend(1 + literal.size() / 16);
    drop_if(kString, std::ranges::none_of(*shape.literals,
                                          [&](const auto& text) { return shape.allows_string(text); }));
  }
  if (shape.types) results.push_back(std::move(shape));
}

void ShapeSolver::keep(Shapes shapes, Shapes& results) {
  for (Shape& shape : shapes) results.push_back(std::move(shape));
  if (results.size() > kMaxShapes) {
    fail("the schema is too complex: a value has more than the limit of {} alternatives", kMaxShapes);
  }
}

Shapes ShapeSolver::meeting(Shapes shapes, const json::value& schema) {
  Shapes results;
  for (Shape& shape : shapes) keep(meeting(std::move(shape), schema), results);
  return results;
}

Shapes ShapeSolver::meeting(Shape shape, const json::value& schema) {
  Shapes shapes;
  if (schema.is_bool()) {
    if (schema.get_bool()) keep(std::move(shape), shapes);
    return shapes;
  }
  const Keywords keywords(*this, schema);
  if (keywords.is_only_reference()) return meeting(std::move(shape), *keywords.reference());

  const auto [types, only_integers] = keywords.types();
  shape.types &= types;
  if (only_integers) shape.number.require_integer();
  if (shape.types & kNumber) narrow_number(shape, keywords);
  if (shape.types & kString) narrow_string(shape, keywords);
  if (shape.types & kArray) narrow_array(shape, keywords);
  if (shape.types & kObject) narrow_object(shape, keywords);
  if (doubt_ == Doubt::kLeaveOut) keywords.require_supported(shape);
  keep(std::move(shape), shapes);
  return meeting_logic(std::move(shapes), keywords);
}

Shapes ShapeSolver::meeting_logic(Shapes shapes, const Keywords& keywords) {
  const auto replace_each = [&](const auto& replacements) {
    Shapes results;
    for (const Shape& shape : shapes) keep(replacements(shape), results);
    shapes = std::move(results);
  };
  if (const json::value* constant = keywords.find("const")) {
    replace_each([&](const Shape& shape) { return equal_to_any(shape, {constant, 1}); });
  }
  if (const json::array* constants = keywords.list("enum")) {
    replace_each([&](const Shape& shape) { return equal_to_any(shape, *constants); });
  }
  if (const json::value* target = keywords.reference()) shapes = meeting(std::move(shapes), *target);
  if (const json::array* parts = keywords.list("allOf")) {
    for (const json::value& part : *parts) shapes = meeting(std::move(shapes), part);
  }
  if (const json::array* branches = keywords.list("anyOf")) {
    Shapes results;
    for (const json::value& branch : *branches) keep(meeting(shapes, branch), results);
    shapes = std::move(results);
  }
  for (const json::key_value_pair* dependency : keywords.dependencies()) {
    replace_each([&](const Shape& shape) {
      return meeting_dependency(shape, dependency->key(), dependency->value());
    });
  }
  if (const json::array* branches = keywords.list("oneOf")) {
    replace_each([&](const Shape& shape) { return meeting_one(shape, *branches); });
  }
  const json::value* then = keywords.find("then");
  const json::value* otherwise = keywords.find("else");
  if (const json::value* condition = keywords.find("if"); condition && (then || otherwise)) {
    replace_each([&](const Shape& shape) {
      Shapes results = meeting(shape, *condition);
      if (then) results = meeting(std::move(results), *then);
      keep(failing(otherwise ? meeting(shape, *otherwise) : Shapes{shape}, *condition), results);
      return results;
    });
  }
  if (const json::value* forbidden = keywords.find("not")) shapes = failing(std::move(shapes), *forbidden);
  return shapes;
}

Shapes ShapeSolver::meeting_one(const Shape& shape, const json::array& branches) {
  // A long oneOf is most often a list of string constants with titles, which need no comparing in pairs.
  std::set<std::string_view> constants;
  for (const json::value& branch : branches) {
    const bool is_plain = branch.is_object() && !branch.get_object().contains("$ref");
    const json::value* constant = is_plain ? branch.get_object().if_contains("const") : nullptr;
    if (constant && constant->is_string()) constants.insert(constant->get_string());
  }
  const bool may_overlap = doubt_ == Doubt::kLeaveOut && constants.size() < branches.size();
  Shapes results;
  for (const json::value& branch : branches) {
    Shapes shapes = meeting(shape, branch);
    for (const json::value& other : branches) {
      if (shapes.empty() || !may_overlap) break;
      if (&other != &branch) shapes = failing(std::move(shapes), other);
    }
    keep(std::move(shapes), results);
  }
  return results;
}

Shapes ShapeSolver::meeting_dependency(const Shape& shape, std::string_view name,
                                       const json::value& dependency) {
  Shapes results;
  Shape other_types = shape;
  other_types.types &= ~kObject;
  keep(std::move(other_types), results);
  omit_property(shape, name, results);
  Shapes present;
  keep_changed(shape, kObject, present, [&](Shape& object) {
    object.members[name].required = true;
    if (!dependency.is_array()) return;
    for (const json::value& other : dependency.get_array()) {
      object.members[other.get_string()].required = true;
    }
  });
  keep(dependency.is_array() ? std::move(present) : meeting(std::move(present), dependency), results);
  return results;
}

Shapes ShapeSolver::equal_to_any(const Shape& shape, std::span<const json::value> constants) {
  Shapes results;
  Shape simple = shape;  // For all the strings, null, true and false.
  unsigned simple_types = 0;
  Names literals;
  for (const json::value& constant : constants) {
    spend(1);
    if (constant.is_null()) simple_types |= kNull;
    if (constant.is_bool()) simple_types |= constant.get_bool() ? kTrue : kFalse;
    if (const json::string* text = constant.if_string()) {
      spend(text->size());
      simple_types |= kString;
      if (std::u32string literal = code_points(*text); shape.allows_string(literal)) {
        literals.push_back(std::move(literal));
      }
    }
    if (constant.is_number()) {
      keep_changed(shape, kNumber, results, [&](Shape& number) {
        if (doubt_ == Doubt::kLetIn && !NumberRule::is_exact(constant)) return;
        if (!constant.is_double()) number.number.require_integer();
        number.number.require_above(constant, true);
        number.number.require_below(constant, true);
      });
    }
    if (const json::array* items = constant.if_array()) {
      keep_changed(shape, kArray, results, [&](Shape& array) {
        array.item_count.narrow(items->size(), items->size());
        array.separate_items(items->size());
        for (size_t at = 0; at < items->size(); ++at) {
          array.items[at].push_back({Kind::kEquals, &(*items)[at]});
        }
      });
    }
    if (const json::object* members = constant.if_object()) {
      keep_changed(shape, kObject, results, [&](Shape& object) {
        object.property_count.narrow(0, members->size());
        for (const json::key_value_pair& member : *members) {
          object.members[member.key()].required = true;
          object.members[member.key()].terms.push_back({Kind::kEquals, &member.value()});
        }
      });
    }
  }
  put_in_order(literals);
  simple.types &= simple_types;
  simple.literals = std::make_shared<Names>(std::move(literals));
  keep(std::move(simple), results);
  return results;
}

void ShapeSolver::narrow_number(Shape& shape, const Keywords& keywords) {
  for (const auto& [number, is_lower, inclusive] : keywords.bounds()) {
    if (doubt_ == Doubt::kLetIn && !NumberRule::is_exact(*number)) continue;
    is_lower ? shape.number.require_above(*number, inclusive)
             : shape.number.require_below(*number, inclusive);
  }
  if (const json::value* step = keywords.find("multipleOf", json::kind::double_)) {
    keywords.about("multipleOf", [&] { shape.number.require_multiple(*step); });
  }
}

void ShapeSolver::narrow_string(Shape& shape, const Keywords& keywords) {
  const auto [least, most] = keywords.counts("minLength", "maxLength");
  shape.length.narrow(least, most);
  const auto require = [&](std::string_view keyword, const Automaton::Pointer& pattern) {
    shape.pattern =
        keywords.about(keyword, [&] { return paid_for(Automaton::both(shape.pattern, pattern)); });
  };
  const Dialects dialects = doubt_ == Doubt::kLetIn ? Dialects::kEither : Dialects::kBoth;
  if (const auto pattern = keywords.pattern(dialects)) require("pattern", pattern);
  if (const StringFormat* format = keywords.format()) {
    require("format", keywords.format_pattern(dialects));
    shape.length.narrow(0, format->max_length.value_or(kNoLimit));
  }
}

void ShapeSolver::narrow_array(Shape& shape, const Keywords& keywords) {
  const auto [least, most] = keywords.counts("minItems", "maxItems");
  shape.item_count.narrow(least, most);
  const auto [first, rest] = keywords.items();
  shape.separate_items(first.size());
  for (size_t at = 0; at < shape.items.size(); ++at) {
    add(shape.items[at], at < first.size() ? &first[at] : rest);
  }
}

void ShapeSolver::narrow_object(Shape& shape, const Keywords& keywords) {
  const auto [least, most] = keywords.counts("minProperties", "maxProperties");
  shape.property_count.narrow(least, most);
  for (const std::string_view name : keywords.required()) shape.members[name].required = true;
  add(shape.keys, keywords.find("propertyNames"));
  const size_t described = keywords.map("properties").size() + keywords.map("patternProperties").size();
  if (described > 0 || keywords.find("additionalProperties")) {
    shape.property_schemas.push_back(&keywords.schema());
  }
}

std::vector<std::string_view> ShapeSolver::names(const Shape& shape) {
  std::vector<std::string_view> names;
  names.reserve(shape.members.size());
  for (const auto& [name, member] : shape.members) names.push_back(name);
  for (const json::object* schema : shape.property_schemas) {
    const json::value* properties = schema->if_contains("properties");
    if (!properties) continue;
    for (const json::key_value_pair& property : properties->get_object()) names.emplace_back(property.key());
  }
  put_in_order(names);
  return names;
}

void ShapeSolver::add_property_terms(Terms& terms, const json::object& schema, std::string_view name,
                                     Doubt doubt) {
  spend(1 + name.size() / 8);
  const json::value* properties = schema.if_contains("properties");
  const json::value* declared = properties ? properties->get_object().if_contains(name) : nullptr;
  add(terms, declared);
  bool is_additional = !declared;
  if (const json::value* patterns = schema.if_contains("patternProperties")) {
    const std::u32string key = code_points(name);
    for (const json::key_value_pair& pattern : patterns->get_object()) {
      spend(1 + key.size());
      const bool surely = key_pattern(schema, pattern.key(), Dialects::kBoth)->accepts(key);
      const bool perhaps = key_pattern(schema, pattern.key(), Dialects::kEither)->accepts(key);
      if (doubt == Doubt::kLetIn ? surely : perhaps) add(terms, &pattern.value());
      if (doubt == Doubt::kLetIn ? perhaps : surely) is_additional = false;
    }
  }
  if (is_additional) add(terms, schema.if_contains("additionalProperties"));
}

Terms ShapeSolver::property_terms(const Shape& shape, std::string_view name) {
  const auto member = shape.members.find(name);
  Terms terms = member == shape.members.end() ? Terms() : member->second.terms;
  for (const json::object* schema : shape.property_schemas) add_property_terms(terms, *schema, name, doubt_);
  return terms;
}

}  // namespace rushlight::grammar
