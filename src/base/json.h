#pragma once

#include <boost/json/value.hpp>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace rushlight {

namespace json = boost::json;

// `subject` names the document in errors. `storage` may be an arena, for a large document.
json::value parse_json(std::string_view text, std::string_view subject, json::storage_ptr storage = {});
json::object parse_json_object(std::string_view text, std::string_view subject);
json::object read_json_object(const std::filesystem::path& path);

std::string to_json_text(const json::value& value);

// Checked conversions. One that fails says that `name` should have been of that type, and what it was.
void convert(const json::value& value, std::string_view name, bool& result);
void convert(const json::value& value, std::string_view name, int& result);
void convert(const json::value& value, std::string_view name, std::int64_t& result);
void convert(const json::value& value, std::string_view name, float& result);
void convert(const json::value& value, std::string_view name, double& result);
void convert(const json::value& value, std::string_view name, std::string& result);
const json::array& as_array(const json::value& value, std::string_view name);
const json::object& as_object(const json::value& value, std::string_view name);

template <class T>
void convert(const json::value& value, std::string_view name, std::vector<T>& result) {
  result.clear();
  for (const json::value& element : as_array(value, name)) convert(element, name, result.emplace_back());
}

// The member `key`, or nullptr where it is absent or null.
const json::value* find(const json::object& object, std::string_view key);
// The member `key`, which must be present and not null.
const json::value& require(const json::object& object, std::string_view key);

template <class T>
T get(const json::object& object, std::string_view key) {
  T result{};
  convert(require(object, key), key, result);
  return result;
}

template <class T>
std::optional<T> get_optional(const json::object& object, std::string_view key) {
  return find(object, key) ? std::optional(get<T>(object, key)) : std::nullopt;
}

template <class T>
T get_or(const json::object& object, std::string_view key, T fallback) {
  return get_optional<T>(object, key).value_or(std::move(fallback));
}

}  // namespace rushlight
