#include "text/grammar/schema_document.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <initializer_list>

namespace rushlight::grammar {
namespace {

constexpr size_t kMaxBytes = 2 << 20;
constexpr size_t kMaxUriBytes = 2048;
constexpr int kMaxNesting = 128;

// About the size of `value` as compact JSON.
size_t measure(const json::value& value, int nesting) {
  if (nesting > kMaxNesting) fail("the schema nests deeper than the limit of {}", kMaxNesting);
  size_t bytes = 2;
  if (const json::string* text = value.if_string()) bytes += text->size();
  if (const json::array* array = value.if_array()) {
    for (const json::value& element : *array) bytes += measure(element, nesting + 1);
  }
  if (const json::object* object = value.if_object()) {
    for (const auto& member : *object) {
      bytes += member.key().size() + 4 + measure(member.value(), nesting + 1);
    }
  }
  return bytes;
}

std::string_view text_of(const json::object& schema, std::string_view keyword) {
  const json::value* value = schema.if_contains(keyword);
  return value && value->is_string() ? std::string_view(value->get_string()) : "";
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// RFC 3986, section 5.2, for a reference without its fragment.
std::string resolve(std::string_view base, std::string_view reference) {
  if (reference.empty()) return std::string(base);
  const size_t delimiter = reference.find_first_of(":/?");
  if (delimiter != std::string_view::npos && reference[delimiter] == ':') return std::string(reference);
  if (reference.starts_with("//")) return fmt::format("{}{}", base.substr(0, base.find(':') + 1), reference);
  const size_t authority = base.find("//");
  const size_t root =
      authority == std::string_view::npos ? 0 : std::min(base.find('/', authority + 2), base.size());
  const std::filesystem::path folder = std::filesystem::path(base.substr(root)).remove_filename();
  return std::string(base.substr(0, root)) + ("/" / folder / reference).lexically_normal().string();
}

std::string without_percent_escapes(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.data() + at + 1;
    const bool escaped = text[at] == '%' && at + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += escaped ? static_cast<char>(byte) : text[at];
    if (escaped) at += 2;
  }
  return plain;
}

bool find_path(const json::value& value, const void* part, std::string& path) {
  if (&value == part || (part && value.if_object() == part)) return true;
  const size_t length = path.size();
  const auto is_under = [&](std::string_view name, const json::value& child) {
    path.resize(length);
    path += '/';
    for (const char byte : name) path += byte == '~' ? "~0" : byte == '/' ? "~1" : std::string(1, byte);
    return find_path(child, part, path);
  };
  if (const json::object* object = value.if_object()) {
    return std::ranges::any_of(*object,
                               [&](const auto& member) { return is_under(member.key(), member.value()); });
  }
  for (size_t at = 0; value.is_array() && at < value.get_array().size(); ++at) {
    if (is_under(std::to_string(at), value.get_array()[at])) return true;
  }
  return false;
}

}  // namespace

SchemaDocument::SchemaDocument(const json::value& root) : root_(root) {
  if (measure(root, 0) > kMaxBytes) fail("the schema is larger than the limit of {} MiB", kMaxBytes >> 20);
  const std::string_view dialect = root.is_object() ? text_of(root.get_object(), "$schema") : "";
  for (const int draft : {3, 4, 6, 7}) {
    if (dialect.find(fmt::format("draft-0{}", draft)) != std::string_view::npos) draft_ = draft;
  }
  if (draft_ == 3) refuse(&root, "$schema", "draft 3 is not supported");
  index(root, &identified_.emplace("", &root).first->first);
}

void SchemaDocument::index(const json::value& schema, const std::string* base) {
  if (const json::array* array = schema.if_array()) {
    for (const json::value& element : *array) index(element, base);
  }
  const json::object* object = schema.if_object();
  if (!object) return;
  const bool refers = object->contains("$ref");
  const std::string_view keyword = draft_ == 4 && object->contains("id") ? "id" : "$id";
  const std::string_view id =
      refers && ignores_siblings() && &schema != &root_ ? "" : text_of(*object, keyword);
  const size_t hash = std::min(id.find('#'), id.size());
  if (hash > 0) base = &identified_.emplace(resolve(*base, id.substr(0, hash)), &schema).first->first;
  if (base->size() > kMaxUriBytes) {
    refuse(object, keyword, fmt::format("the limit is {} bytes", kMaxUriBytes));
  }
  for (const std::string_view anchor : {id.substr(std::min(hash + 1, id.size())), text_of(*object, "$anchor"),
                                        text_of(*object, "$dynamicAnchor")}) {
    if (!anchor.empty()) identified_.emplace(fmt::format("{}#{}", *base, anchor), &schema);
  }
  if (refers) bases_.emplace(object, base);

  for (const auto& member : *object) {
    if (!member.value().is_structured() || is_among(member.key(), {"const", "default", "enum", "examples"})) {
      continue;
    }
    if (member.value().is_object() &&
        is_among(member.key(), {"properties", "patternProperties", "$defs", "definitions", "dependencies",
                                "dependentSchemas"})) {
      for (const auto& named : member.value().get_object()) index(named.value(), base);
    } else {
      index(member.value(), base);
    }
  }
}

const json::value& SchemaDocument::target(const json::object& schema) const {
  if (!schema.at("$ref").is_string()) refuse(&schema, "$ref", "it must be a string");
  const std::string_view reference = text_of(schema, "$ref");
  const size_t hash = std::min(reference.find('#'), reference.size());
  const std::string fragment =
      without_percent_escapes(reference.substr(std::min(hash + 1, reference.size())));
  const auto base = bases_.find(&schema);
  const std::string uri = resolve(base == bases_.end() ? "" : *base->second, reference.substr(0, hash));
  const bool is_pointer = fragment.empty() || fragment.starts_with('/');
  const auto resource = identified_.find(is_pointer ? uri : uri + "#" + fragment);
  if (resource != identified_.end()) {
    json::error_code error;
    if (const json::value* found = resource->second->find_pointer(is_pointer ? fragment : "", error)) {
      return *found;
    }
  }
  refuse(&schema, "$ref",
         fmt::format("\"{}\" is not in this schema, and a reference is never fetched", reference));
}

std::string SchemaDocument::path(const void* part) const {
  std::string path = "#";
  return find_path(root_, part, path) ? path : "#";
}

void SchemaDocument::refuse(const void* schema, std::string_view keyword, std::string_view why) const {
  fail("cannot enforce \"{}\" at {}: {}", keyword, path(schema), why);
}

}  // namespace rushlight::grammar
