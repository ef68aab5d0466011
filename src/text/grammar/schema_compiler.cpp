#include "text/grammar/schema_compiler.h"

#include <map>
#include <set>

#include "text/grammar/shapes.h"

namespace rushlight::grammar {
namespace {

constexpr size_t kMaxKeyKinds = 64;

class Compiler {
 public:
  explicit Compiler(const json::value& schema) : document_(schema), solver_(document_) {
    rule_for({{Term::Kind::kMeets, &schema}});
  }

  Rules compile() && {
    // Each rule may ask for more.
    for (size_t at = 0; at < pending_.size(); ++at) {
      const Pending next = pending_[at];
      subject_ = next.subject;
      for (const Shape& shape : *next.shapes) add(shape, rules_.values[at]);
      put_in_order(rules_.values[at].literals);
    }
    find_possible();
    if (!possible_.contains(&rules_.values.front())) fail("the schema allows no value that can be written");
    for (ValueRule& value : rules_.values) drop_impossible(value);
    return std::move(rules_);
  }

 private:
  struct Pending {
    const Shapes* shapes;
    const json::value* subject;  // For errors.
  };
  // Keys that match the same patterns.
  struct KeyKind {
    Automaton::Pointer keys;
    Terms terms;
    bool matched = false;
  };

  const ValueRule* rule_for(const Terms& terms) {
    const Shapes& shapes = solver_.solve(terms);
    const ValueRule*& rule = made_[&shapes];
    if (!rule) {
      rule = &rules_.values.emplace_back();
      pending_.push_back({&shapes, terms.empty() ? subject_ : terms.front().subject});
    }
    return rule;
  }

  [[noreturn]] void refuse(std::string_view keyword, std::string_view why) const {
    document_.refuse(subject_, keyword, why);
  }

  StringRule string_rule(const Automaton::Pointer& pattern, Counts length) {
    StringRule rule =
        document_.about(subject_, "minLength", [&] { return StringRule(pattern, length.min, length.max); });
    solver_.spend(static_cast<size_t>(length.min + 1) * pattern->states());
    return rule;
  }

  void add(const Shape& shape, ValueRule& value) {
    value.allows_null |= (shape.types & kNull) != 0;
    value.allows_true |= (shape.types & kTrue) != 0;
    value.allows_false |= (shape.types & kFalse) != 0;
    if (shape.types & kNumber) {
      NumberRule number = shape.number;
      number.keep_within_double_precision();
      if (!number.is_empty()) value.numbers.push_back(std::move(number));
    }
    if (shape.literals) {
      for (const std::u32string& literal : *shape.literals) {
        solver_.spend(1 + literal.size());
        if (shape.allows_string(literal)) value.literals.push_back(literal);
      }
    } else if (shape.types & kString) {
      StringRule rule = string_rule(shape.pattern, shape.length);
      if (!rule.is_empty() && std::ranges::count(value.strings, rule) == 0) {
        value.strings.push_back(std::move(rule));
      }
    }
    if (shape.types & kArray) {
      ArrayRule& array = value.arrays.emplace_back(ArrayRule{{}, shape.item_count.min, shape.item_count.max});
      for (const Terms& terms : shape.items) array.items.push_back(rule_for(terms));
    }
    if (shape.types & kObject) value.objects.push_back(object_rule(shape));
  }

  ObjectRule object_rule(const Shape& shape) {
    ObjectRule object{.min_count = shape.property_count.min, .max_count = shape.property_count.max};
    const Shapes& keys = solver_.solve(shape.keys);
    std::vector<std::string_view> names = ShapeSolver::names(shape);
    // A list of allowed keys is so many more names.
    Names listed;
    for (const Shape& key : keys) {
      if (key.literals) listed.insert(listed.end(), key.literals->begin(), key.literals->end());
    }
    std::vector<std::string> spellings(listed.size());
    std::ranges::transform(listed, spellings.begin(), to_utf8);
    names.insert(names.end(), spellings.begin(), spellings.end());
    put_in_order(names);  // UTF-8 sorts as its code points do.

    for (const std::string_view name : names) {
      solver_.spend((8 + name.size()) * std::max<size_t>(keys.size(), 1));
      const std::u32string& text = object.names.emplace_back(code_points(name));
      const bool allowed =
          std::ranges::any_of(keys, [&](const Shape& key) { return key.allows_string(text); });
      const auto member = shape.members.find(name);
      const bool required = member != shape.members.end() && member->second.required;
      object.properties.push_back(
          {allowed ? rule_for(solver_.property_terms(shape, name)) : nullptr, required});
      object.required_count += required;
    }
    for (const KeyKind& kind : key_kinds(shape)) {
      if (solver_.solve(kind.terms).empty()) continue;
      for (const Shape& key : keys) {
        if ((key.types & kString) && !key.literals) add_others(object, kind, key);
      }
    }
    return object;
  }

  void add_others(ObjectRule& object, const KeyKind& kind, const Shape& key) {
    Automaton::Pointer pattern = solver_.paid_for(Automaton::both(kind.keys, key.pattern));
    StringRule rule = string_rule(pattern, key.length);
    if (!rule.is_endless()) {
      pattern = solver_.paid_for(Automaton::without(pattern, Automaton::one_of(object.names)));
      rule = string_rule(pattern, key.length);
    }
    if (rule.is_empty()) return;
    const bool may_run_out = !rule.is_endless();
    object.others.push_back({std::move(rule), rule_for(kind.terms)});
    if (may_run_out && object.needs_distinct_keys()) {
      refuse("minProperties", "it must be at most 1 where the length of keys is bounded");
    }
  }

  std::vector<KeyKind> key_kinds(const Shape& shape) {
    std::vector<KeyKind> kinds = {{Automaton::any_text()}};
    for (const json::object* schema : shape.property_schemas) {
      if (const json::value* patterns = schema->if_contains("patternProperties")) {
        for (const json::key_value_pair& pattern : patterns->get_object()) {
          kinds = split(kinds, *schema, pattern);
        }
      }
      const json::value* additional = schema->if_contains("additionalProperties");
      for (KeyKind& kind : kinds) {
        if (!std::exchange(kind.matched, false) && additional) {
          kind.terms.push_back({Term::Kind::kMeets, additional});
        }
      }
    }
    return kinds;
  }

  std::vector<KeyKind> split(const std::vector<KeyKind>& kinds, const json::object& schema,
                             const json::key_value_pair& pattern) {
    const Automaton::Pointer surely = solver_.key_pattern(schema, pattern.key(), Dialects::kBoth);
    const Automaton::Pointer perhaps = solver_.key_pattern(schema, pattern.key(), Dialects::kEither);
    return document_.about(&schema, "patternProperties", [&] {
      std::vector<KeyKind> parts;
      for (const KeyKind& kind : kinds) {
        parts.push_back({solver_.paid_for(Automaton::both(kind.keys, surely)), kind.terms, true});
        parts.back().terms.push_back({Term::Kind::kMeets, &pattern.value()});
        parts.push_back({solver_.paid_for(Automaton::without(kind.keys, perhaps)), kind.terms, kind.matched});
      }
      std::erase_if(parts, [](const KeyKind& kind) { return kind.keys->states() == 0; });
      if (parts.size() > kMaxKeyKinds) {
        fail("its patterns overlap in more than the limit of {} ways", kMaxKeyKinds);
      }
      return parts;
    });
  }

  bool is_possible(const ValueRule* value) {
    solver_.spend(1);
    return possible_.contains(value);
  }

  // The most items that an array can have.
  int capacity(const ArrayRule& array) {
    for (int at = 0; at < std::ssize(array.items); ++at) {
      if (!is_possible(array.items[at])) return std::min(at, array.max_count);
    }
    return array.max_count;
  }

  bool is_possible(const ObjectRule& object) {
    int count = 0;
    for (const auto& [value, required] : object.properties) {
      if (is_possible(value)) {
        ++count;
      } else if (required) {
        return false;
      }
    }
    return object.required_count <= object.max_count &&
           (count >= object.min_count || std::ranges::any_of(object.others, [&](const auto& others) {
              return is_possible(others.value);
            }));
  }

  // A rule that needs itself without end is never found possible.
  void find_possible() {
    for (size_t known = -1; std::exchange(known, possible_.size()) != possible_.size();) {
      for (auto value = rules_.values.rbegin(); value != rules_.values.rend(); ++value) {
        if (is_possible(&*value)) continue;
        if (value->allows_null || value->allows_true || value->allows_false || !value->numbers.empty() ||
            !value->literals.empty() || !value->strings.empty() ||
            std::ranges::any_of(value->arrays,
                                [&](const auto& array) { return capacity(array) >= array.min_count; }) ||
            std::ranges::any_of(value->objects, [&](const auto& object) { return is_possible(object); })) {
          possible_.insert(&*value);
        }
      }
    }
  }

  void drop_impossible(ValueRule& value) {
    for (ArrayRule& array : value.arrays) array.max_count = capacity(array);
    std::erase_if(value.arrays, [](const ArrayRule& array) { return array.max_count < array.min_count; });
    std::erase_if(value.objects, [&](const ObjectRule& object) { return !is_possible(object); });
    for (ObjectRule& object : value.objects) {
      std::erase_if(object.others, [&](const auto& others) { return !is_possible(others.value); });
      for (ObjectRule::Property& property : object.properties) {
        if (!is_possible(property.value)) property.value = nullptr;
        object.possible_count += property.value != nullptr;
      }
    }
  }

  SchemaDocument document_;
  ShapeSolver solver_;
  Rules rules_;
  std::vector<Pending> pending_;  // By rule.
  std::map<const Shapes*, const ValueRule*> made_;
  const json::value* subject_ = nullptr;
  std::set<const ValueRule*> possible_;
};

}  // namespace

Rules compile_schema(const json::value& schema) { return Compiler(schema).compile(); }

}  // namespace rushlight::grammar
