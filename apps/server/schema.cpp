#include "schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "assets.h"
#include "rushlight/options.h"

namespace rushlight::server {
namespace {

constexpr std::string_view kReferencePrefix = "#/components/schemas/";

template <class T>
const char* type_name(std::optional<T> GenerationOptions::*) {
  if (std::is_same_v<T, bool>) return "boolean";
  if (std::is_integral_v<T>) return "integer";
  if (std::is_floating_point_v<T>) return "number";
  if (std::is_same_v<T, std::string>) return "string";
  return std::is_same_v<T, std::vector<std::string>> ? "array" : "object";
}

// Removes a shorthand, and returns it.
json::value take(json::object& object, std::string_view key, json::value fallback) {
  if (const json::value* value = find(object, key)) fallback = *value;
  object.stable_erase(key);
  return fallback;
}

// A schema stands after those that it takes properties from.
void spell_out_schema(json::object& schema, const json::object& schemas) {
  const json::value with = take(schema, "x-with", json::array());
  const json::value ignored = take(schema, "x-ignored", json::array());
  const json::value only = take(schema, "x-only", json::object());
  if (!schema.contains("properties")) return;
  json::object& properties = schema["properties"].as_object();
  for (const json::value& name : ignored.as_array()) {
    properties[name.as_string()] = json::object{{"description", "Accepted, and has no effect"}};
  }
  for (const auto& [name, value] : only.as_object()) {
    properties[name] = json::object{{"enum", json::array(1, value)}};
  }
  for (const json::value& other : with.as_array()) {
    for (const auto& [name, property] : schemas.at(other.as_string()).at("properties").as_object()) {
      properties.emplace(name, property);
    }
  }
}

json::object content_of(std::string_view schema) {
  const json::object reference = {{"$ref", fmt::format("{}{}", kReferencePrefix, schema)}};
  return {{"application/json", json::object{{"schema", reference}}}};
}

void spell_out_operation(std::string_view path, json::object& operation, json::object& schemas) {
  bool streams = false;
  if (const json::value in = take(operation, "x-in", {}); in.is_string()) {
    json::object& schema = schemas.at(in.get_string()).as_object();
    schema["type"] = "object";
    schema.emplace("additionalProperties", false);
    streams = object_at(schema, "properties").contains("stream");
    operation["requestBody"] = {{"required", true}, {"content", content_of(in.get_string())}};
  }
  if (const json::value out = take(operation, "x-out", {}); out.is_string()) {
    json::object content = content_of(out.get_string());
    if (streams) content["text/event-stream"] = json::object();
    operation["responses"].emplace_object()["200"] = {{"description", "OK"}, {"content", content}};
  }
  operation["responses"].as_object()["default"] = {{"description", "An error"},
                                                   {"content", content_of("Error")}};
  if (path.ends_with("{id}")) {
    operation["parameters"].emplace_array().push_back(
        {{"name", "id"}, {"in", "path"}, {"required", true}, {"schema", json::object{{"type", "string"}}}});
  }
}

json::object spelled_out() {
  json::object document = parse_object(kAssets.at("openapi.json"), "openapi.json");
  document["info"].as_object()["version"] = RUSHLIGHT_VERSION;
  json::object& schemas = document["components"].at("schemas").as_object();
  json::object& options = schemas["Generation"].at("properties").as_object();
  GenerationOptions::for_each([&](std::string_view name, auto member, const char* description) {
    if (name == "logprobs") return;  // Each protocol has its own way to ask for these, or none.
    options.emplace(name, json::object{{"type", type_name(member)}, {"description", description}});
  });
  for (auto& schema : schemas) spell_out_schema(schema.value().as_object(), schemas);
  for (auto& path : document["paths"].as_object()) {
    for (auto& method : path.value().as_object()) {
      spell_out_operation(path.key(), method.value().as_object(), schemas);
    }
  }
  return document;
}

bool has_type(const json::value& value, const json::value& type) {
  if (const json::array* types = type.if_array()) {
    return std::ranges::any_of(*types, [&](const json::value& one) { return has_type(value, one); });
  }
  const std::string_view name = type.get_string();
  if (!value.is_number()) return name == (value.is_bool() ? "boolean" : to_string(value.kind()));
  const auto number = value.to_number<double>();
  return name == "number" || (name == "integer" && number == std::floor(number));
}

bool is_among(const json::value& value, const json::array& allowed) {
  return std::ranges::any_of(allowed, [&](const json::value& one) {
    return one.is_number() && value.is_number() ? one.to_number<double>() == value.to_number<double>()
                                                : one == value;
  });
}

// One value, or "a, b or c".
std::string listed(const json::value& values) {
  if (!values.is_array()) return shown(values);
  const json::array& list = values.get_array();
  std::string text;
  for (size_t index = 0; index < list.size(); ++index) {
    text.append(index == 0 ? "" : index + 1 < list.size() ? ", " : " or ").append(shown(list[index]));
  }
  return text;
}

void check_bounds(double number, const json::object& schema, const char* lowest, const char* highest,
                  const std::string& path, std::string_view verb) {
  if (const json::value* bound = find(schema, lowest); bound && number < bound->to_number<double>()) {
    refuse_field(path, fmt::format("must {} at least {}, not {}", verb, shown(*bound), number));
  }
  if (const json::value* bound = find(schema, highest); bound && number > bound->to_number<double>()) {
    refuse_field(path, fmt::format("must {} at most {}, not {}", verb, shown(*bound), number));
  }
}

void check_members(const json::object& object, const json::object& schema, const std::string& path) {
  const auto path_of = [&](std::string_view key) {
    return fmt::format("{}{}{}", path, path.empty() ? "" : ".", key);
  };
  const json::object& properties = object_at(schema, "properties");
  for (const auto& [key, value] : object) {
    if (value.is_null()) continue;
    if (const json::value* property = find(properties, key)) {
      check_schema(value, property->get_object(), path_of(key));
    } else if (!get_or(schema, "additionalProperties", true)) {
      refuse_field(path_of(key), "is not a field that this server can honour");
    }
  }
  for (const json::value& key : array_at(schema, "required")) {
    if (!find(object, key.get_string())) refuse_field(path_of(key.get_string()), "is missing");
  }
}

}  // namespace

const json::object& api_document() {
  static const json::object kDocument = spelled_out();
  return kDocument;
}

const json::object& schema_named(std::string_view name) {
  return api_document().at("components").at("schemas").at(name).get_object();
}

void check_schema(const json::value& value, const json::object& schema, const std::string& path) {
  if (const json::value* reference = find(schema, "$ref")) {
    return check_schema(value, schema_named(reference->get_string().subview(kReferencePrefix.size())), path);
  }
  if (const json::value* type = find(schema, "type"); type && !has_type(value, *type)) {
    refuse_field(path, fmt::format("must be of type {}, not {}", listed(*type), shown(value)));
  }
  if (const json::value* allowed = find(schema, "enum"); allowed && !is_among(value, allowed->get_array())) {
    refuse_field(path, fmt::format("must be {} on this server, not {}", listed(*allowed), shown(value)));
  }
  if (value.is_number()) check_bounds(value.to_number<double>(), schema, "minimum", "maximum", path, "be");
  if (value.is_object()) check_members(value.get_object(), schema, path);
  if (const json::array* list = value.if_array()) {
    check_bounds(static_cast<double>(list->size()), schema, "minItems", "maxItems", path, "have a length of");
    const json::object& items = object_at(schema, "items");
    for (size_t index = 0; index < list->size() && !items.empty(); ++index) {
      check_schema((*list)[index], items, fmt::format("{}[{}]", path, index));
    }
  }
}

json::object take_fields(json::object& object, std::string_view schema) {
  json::object taken;
  for (const auto& property : object_at(schema_named(schema), "properties")) {
    if (const json::value* value = find(object, property.key())) taken[property.key()] = *value;
    object.erase(property.key());
  }
  return taken;
}

}  // namespace rushlight::server
