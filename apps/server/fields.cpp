#include "fields.h"

#include <fmt/core.h>
#include <openssl/rand.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/stream_parser.hpp>

namespace rushlight::server {
namespace {

constexpr size_t kMaxDepth = 128;
constexpr size_t kMaxShown = 60;

void require_type(bool has_type, const json::value& value, std::string_view name, std::string_view wanted) {
  if (!has_type) refuse_field(name, fmt::format("must be {}, not {}", wanted, shown(value)));
}

}  // namespace

json::object parse_object(std::string_view text, std::string_view subject) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  json::stream_parser parser({}, {.max_depth = kMaxDepth});
  json::error_code error;
  const std::string_view read = text.substr(0, parser.write(text.data(), text.size(), error));
  if (!error) parser.finish(error);
  if (error == json::error::too_deep) {
    throw Error(fmt::format("{} is nested past the limit of {} levels", subject, kMaxDepth));
  }
  if (error) {
    throw Error(fmt::format("{} is not valid JSON: {} on line {}", subject, error.message(),
                            std::ranges::count(read, '\n') + 1));
  }
  json::value value = parser.release();
  if (!value.is_object()) throw Error(fmt::format("{} must be a JSON object, not {}", subject, shown(value)));
  return std::move(value.get_object());
}

Json to_text(const json::value& value) { return {json::serialize(value)}; }

std::string shown(const json::value& value) {
  if (value.is_double()) return fmt::format("{}", value.get_double());
  const std::string text = json::serialize(value);
  return text.size() <= kMaxShown ? text
                                  : fmt::format("a long {}", std::string_view(to_string(value.kind())));
}

const json::value* find(const json::object& object, std::string_view key) {
  const json::value* value = object.if_contains(key);
  return value && !value->is_null() ? value : nullptr;
}

const json::value& require(const json::object& object, std::string_view key) {
  const json::value* value = find(object, key);
  if (!value) refuse_field(key, "is missing");
  return *value;
}

const json::object& object_at(const json::object& object, std::string_view key) {
  static const json::object kEmpty;
  const json::value* value = find(object, key);
  if (!value) return kEmpty;
  require_type(value->is_object(), *value, key, "an object");
  return value->get_object();
}

const json::array& array_at(const json::object& object, std::string_view key) {
  static const json::array kEmpty;
  const json::value* value = find(object, key);
  if (!value) return kEmpty;
  require_type(value->is_array(), *value, key, "a list");
  return value->get_array();
}

void convert(const json::value& value, std::string_view name, bool& result) {
  require_type(value.is_bool(), value, name, "true or false");
  result = value.get_bool();
}

void convert(const json::value& value, std::string_view name, int& result) {
  json::error_code error;
  result = value.to_number<int>(error);
  require_type(!error, value, name, "a 32-bit integer");
}

void convert(const json::value& value, std::string_view name, float& result) {
  require_type(value.is_number(), value, name, "a number");
  result = value.to_number<float>();
}

void convert(const json::value& value, std::string_view name, std::string& result) {
  require_type(value.is_string(), value, name, "a string");
  result = value.get_string();
}

std::string fresh_id(std::string_view prefix) {
  std::uint32_t words[3] = {};
  RAND_bytes(reinterpret_cast<unsigned char*>(words), sizeof words);
  return fmt::format("{}{:08x}{:08x}{:08x}", prefix, words[0], words[1], words[2]);
}

}  // namespace rushlight::server
