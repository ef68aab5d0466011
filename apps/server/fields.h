#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/errors.h"
#include "rushlight/types.h"

// Reading JSON from clients and config files. What does not fit is refused by its name.
namespace rushlight::server {

json::object parse_object(std::string_view text, std::string_view subject);
Json to_text(const json::value& value);
// For a message: a short value as it is written, and otherwise its type.
std::string shown(const json::value& value);

// The member `key`, or nullptr where it is absent or null.
const json::value* find(const json::object& object, std::string_view key);
const json::value& require(const json::object& object, std::string_view key);
// Empty where absent.
const json::object& object_at(const json::object& object, std::string_view key);
const json::array& array_at(const json::object& object, std::string_view key);

void convert(const json::value& value, std::string_view name, bool& result);
void convert(const json::value& value, std::string_view name, int& result);
void convert(const json::value& value, std::string_view name, float& result);
void convert(const json::value& value, std::string_view name, std::string& result);

// A lone value counts as a list of one.
template <class T>
void convert(const json::value& value, std::string_view name, std::vector<T>& result) {
  result.clear();
  if (!value.is_array()) return convert(value, name, result.emplace_back());
  for (const json::value& element : value.get_array()) convert(element, name, result.emplace_back());
}

template <class T>
T get(const json::object& object, std::string_view key) {
  T result{};
  convert(require(object, key), key, result);
  return result;
}

template <class T>
T get_or(const json::object& object, std::string_view key, T fallback) {
  return find(object, key) ? get<T>(object, key) : std::move(fallback);
}

// Such as "chatcmpl-" followed by 24 random hexadecimal digits.
std::string fresh_id(std::string_view prefix);

}  // namespace rushlight::server
