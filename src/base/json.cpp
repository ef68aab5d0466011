#include "base/json.h"

#include <boost/json/parser.hpp>
#include <boost/json/serialize.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/mapped_file.h"

namespace rushlight {
namespace {

constexpr size_t kMaxDepth = 256;

[[noreturn]] void fail_type(const json::value& value, std::string_view name, std::string_view wanted) {
  constexpr size_t kMaxShown = 60;
  std::string found = to_json_text(value);
  if (found.size() > kMaxShown) found = fmt::format("a long {}", std::string_view(to_string(value.kind())));
  fail("{} must be {}, not {}", name, wanted, found);
}

template <class T>
void convert_number(const json::value& value, std::string_view name, std::string_view wanted, T& result) {
  json::error_code error;
  result = value.to_number<T>(error);
  if (error) fail_type(value, name, wanted);
}

}  // namespace

json::value parse_json(std::string_view text, std::string_view subject, json::storage_ptr storage) {
  json::parser parser({}, {.max_depth = kMaxDepth});
  parser.reset(std::move(storage));
  json::error_code error;
  const std::string_view read = text.substr(0, parser.write(text, error));
  if (error) {
    fail("{} is not valid JSON: {} on line {}", subject, error.message(), std::ranges::count(read, '\n') + 1);
  }
  return parser.release();
}

json::object parse_json_object(std::string_view text, std::string_view subject) {
  json::value value = parse_json(text, subject);
  if (!value.is_object()) fail_type(value, subject, "a JSON object");
  return std::move(value.get_object());
}

json::object read_json_object(const std::filesystem::path& path) {
  return parse_json_object(read_text_file(path), path.string());
}

std::string to_json_text(const json::value& value) { return json::serialize(value); }

void convert(const json::value& value, std::string_view name, bool& result) {
  if (!value.is_bool()) fail_type(value, name, "true or false");
  result = value.get_bool();
}

void convert(const json::value& value, std::string_view name, int& result) {
  convert_number(value, name, "a 32-bit integer", result);
}

void convert(const json::value& value, std::string_view name, std::int64_t& result) {
  convert_number(value, name, "a 64-bit integer", result);
}

void convert(const json::value& value, std::string_view name, float& result) {
  convert_number(value, name, "a number", result);
}

void convert(const json::value& value, std::string_view name, double& result) {
  convert_number(value, name, "a number", result);
}

void convert(const json::value& value, std::string_view name, std::string& result) {
  if (!value.is_string()) fail_type(value, name, "a string");
  result = value.get_string();
}

const json::array& as_array(const json::value& value, std::string_view name) {
  if (!value.is_array()) fail_type(value, name, "a list");
  return value.get_array();
}

const json::object& as_object(const json::value& value, std::string_view name) {
  if (!value.is_object()) fail_type(value, name, "an object");
  return value.get_object();
}

const json::value* find(const json::object& object, std::string_view key) {
  const json::value* value = object.if_contains(key);
  return value && !value->is_null() ? value : nullptr;
}

const json::value& require(const json::object& object, std::string_view key) {
  const json::value* value = find(object, key);
  if (!value) fail("{} is missing", key);
  return *value;
}

}  // namespace rushlight
