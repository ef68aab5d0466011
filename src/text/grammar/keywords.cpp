#include "text/grammar/keywords.h"

#include <cmath>

namespace rushlight::grammar {
namespace {

constexpr int kMaxNesting = 128;

const json::object& as_schema(const SchemaDocument& document, const json::value& schema) {
  if (!schema.is_object()) fail("the schema at {} must be an object or a boolean", document.path(&schema));
  return schema.get_object();
}

}  // namespace

Term impossible() {
  static const json::value nothing = false;
  return {Term::Kind::kMeets, &nothing};
}

ShapeSolver::Keywords::Keywords(ShapeSolver& solver, const json::value& schema)
    : solver_(solver), schema_(as_schema(solver.document_, schema)) {
  if (solver_.nesting_ == kMaxNesting) {
    fail("the schema at {} has a $ref to itself for the same value, or lies behind more than the limit of {}",
         solver_.document_.path(&schema), kMaxNesting);
  }
  ++solver_.nesting_;
}

const json::value* ShapeSolver::Keywords::find(std::string_view keyword, json::kind kind) const {
  const json::value* value = find(keyword);
  if (!value || value->kind() == kind || (kind == json::kind::double_ && value->is_number())) return value;
  refuse(keyword, kind == json::kind::array    ? "it must be an array"
                  : kind == json::kind::object ? "it must be an object"
                  : kind == json::kind::string ? "it must be a string"
                                               : "it must be a number");
}

const json::array* ShapeSolver::Keywords::list(std::string_view keyword) const {
  const json::value* value = find(keyword, json::kind::array);
  return value ? &value->get_array() : nullptr;
}

const json::object& ShapeSolver::Keywords::map(std::string_view keyword) const {
  static const json::object none;
  const json::value* value = find(keyword, json::kind::object);
  return value ? value->get_object() : none;
}

const json::value* ShapeSolver::Keywords::reference() const {
  return find("$ref") ? &solver_.document_.target(schema_) : nullptr;
}

ShapeSolver::Keywords::Types ShapeSolver::Keywords::types() const {
  static const std::map<std::string_view, unsigned> kNames = {
      {"null", kNull},     {"boolean", kTrue | kFalse}, {"integer", kNumber}, {"number", kNumber},
      {"string", kString}, {"array", kArray},           {"object", kObject}};
  const json::value* type = find("type");
  if (!type) return {};
  Types result = {0, true};
  for (const json::value& name : type->is_array() ? std::span(type->get_array()) : std::span(type, 1)) {
    const auto known = name.is_string() ? kNames.find(name.get_string()) : kNames.end();
    if (known == kNames.end()) refuse("type", to_json_text(name) + " is not a type");
    result.types |= known->second;
    if (known->first == "number") result.only_integers = false;
  }
  return result;
}

Counts ShapeSolver::Keywords::counts(std::string_view least, std::string_view most) const {
  const auto count = [&](std::string_view keyword, int fallback) {
    const json::value* value = find(keyword, json::kind::double_);
    if (!value) return fallback;
    const double number = value->to_number<double>();
    if (number < 0 || number != std::floor(number)) refuse(keyword, "it must be a whole number, 0 or more");
    return static_cast<int>(std::min<double>(number, kNoLimit));
  };
  return {count(least, 0), count(most, kNoLimit)};
}

std::vector<ShapeSolver::Keywords::Bound> ShapeSolver::Keywords::bounds() const {
  std::vector<Bound> bounds;
  for (const bool is_lower : {true, false}) {
    const std::string_view keyword = is_lower ? "exclusiveMinimum" : "exclusiveMaximum";
    const json::value* exclusive = find(keyword);
    const bool is_flag = exclusive && exclusive->is_bool();  // As in draft 4.
    if (exclusive && !is_flag) bounds.push_back({find(keyword, json::kind::double_), is_lower, false});
    if (const json::value* number = find(is_lower ? "minimum" : "maximum", json::kind::double_)) {
      bounds.push_back({number, is_lower, !is_flag || !exclusive->get_bool()});
    }
  }
  return bounds;
}

Automaton::Pointer ShapeSolver::Keywords::pattern(Dialects dialects) const {
  const json::value* pattern = find("pattern", json::kind::string);
  if (!pattern) return nullptr;
  return about("pattern",
               [&] { return solver_.compiled(pattern->get_string(), Extent::kAnywhere, dialects); });
}

const StringFormat* ShapeSolver::Keywords::format() const {
  const json::value* name = find("format", json::kind::string);
  return name ? about("format", [&] { return find_format(name->get_string()); }) : nullptr;
}

Automaton::Pointer ShapeSolver::Keywords::format_pattern(Dialects dialects) const {
  const StringFormat* found = format();
  if (!found) return nullptr;
  const bool outlined = dialects == Dialects::kEither && !found->outline.empty();
  return solver_.compiled(outlined ? found->outline : found->pattern, Extent::kWholeText, Dialects::kBoth);
}

ShapeSolver::Keywords::Items ShapeSolver::Keywords::items() const {
  const json::value* items = find("items");
  if (const json::array* first = list("prefixItems")) return {*first, items};
  if (items && items->is_array()) return {items->get_array(), find("additionalItems")};
  return {{}, items};
}

void ShapeSolver::Keywords::require_names(std::string_view keyword, const json::array& names) const {
  if (!std::ranges::all_of(names, &json::value::is_string)) refuse(keyword, "it must list strings");
}

std::vector<std::string_view> ShapeSolver::Keywords::required() const {
  const json::array* names = list("required");
  if (!names) return {};
  require_names("required", *names);
  std::vector<std::string_view> result;
  for (const json::value& name : *names) result.emplace_back(name.get_string());
  return result;
}

std::vector<const json::key_value_pair*> ShapeSolver::Keywords::dependencies() const {
  std::vector<const json::key_value_pair*> result;
  for (const std::string_view keyword : {"dependencies", "dependentRequired", "dependentSchemas"}) {
    for (const json::key_value_pair& dependency : map(keyword)) {
      if (const json::array* names = dependency.value().if_array()) require_names(keyword, *names);
      result.push_back(&dependency);
    }
  }
  return result;
}

void ShapeSolver::Keywords::require_supported(const Shape& shape) const {
  const auto check = [&](std::string_view keyword, unsigned types,
                         std::optional<bool> harmless = std::nullopt) {
    const json::value* value = shape.types & types ? find(keyword) : nullptr;
    if (value && !(value->is_bool() && value->get_bool() == harmless)) refuse(keyword, "it is not supported");
  };
  if (shape.item_count.max > 1) check("uniqueItems", kArray, false);
  check("contains", kArray);
  check("unevaluatedItems", kArray, true);
  check("unevaluatedProperties", kObject, true);
  check("$dynamicRef", kAnyType);
  check("$recursiveRef", kAnyType);
}

}  // namespace rushlight::grammar
