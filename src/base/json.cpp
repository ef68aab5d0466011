#include "base/json.h"

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_stack.hpp>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/mapped_file.h"

namespace rushlight {
namespace {

constexpr size_t kMaxDepth = 256;

// Builds the tree that json::parser would, but with correctly rounded doubles. Those of Boost 1.81
// can be an ulp off, and would then print with other digits than they were written with.
struct TreeBuilder {
  static constexpr size_t max_object_size = json::object::max_size();
  static constexpr size_t max_array_size = json::array::max_size();
  static constexpr size_t max_key_size = json::string::max_size();
  static constexpr size_t max_string_size = json::string::max_size();

  using Text = json::string_view;
  using Code = json::error_code;

  bool on_document_begin(Code&) { return true; }
  bool on_document_end(Code&) { return true; }
  bool on_object_begin(Code&) { return true; }
  bool on_array_begin(Code&) { return true; }
  bool on_comment_part(Text, Code&) { return true; }
  bool on_comment(Text, Code&) { return true; }
  bool on_number_part(Text, Code&) { return true; }  // Never called: the document comes in one piece.
  bool on_object_end(size_t size, Code&) { return stack.push_object(size), true; }
  bool on_array_end(size_t size, Code&) { return stack.push_array(size), true; }
  bool on_key_part(Text text, size_t, Code&) { return stack.push_chars(text), true; }
  bool on_key(Text text, size_t, Code&) { return stack.push_key(text), true; }
  bool on_string_part(Text text, size_t, Code&) { return stack.push_chars(text), true; }
  bool on_string(Text text, size_t, Code&) { return stack.push_string(text), true; }
  bool on_int64(std::int64_t number, Text, Code&) { return stack.push_int64(number), true; }
  bool on_uint64(std::uint64_t number, Text, Code&) { return stack.push_uint64(number), true; }
  bool on_bool(bool truth, Code&) { return stack.push_bool(truth), true; }
  bool on_null(Code&) { return stack.push_null(), true; }
  bool on_double(double number, Text text, Code&) {
    std::from_chars(text.begin(), text.end(), number);  // Out of range, Boost's zero or infinity stands.
    return stack.push_double(number), true;
  }

  json::value_stack stack;
};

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
  json::basic_parser<TreeBuilder> parser({.max_depth = kMaxDepth});
  parser.handler().stack.reset(std::move(storage));
  json::error_code error;
  const std::string_view read = text.substr(0, parser.write_some(false, text.data(), text.size(), error));
  if (!error && read.size() < text.size()) error = json::error::extra_data;
  if (error) {
    fail("{} is not valid JSON: {} on line {}", subject, error.message(), std::ranges::count(read, '\n') + 1);
  }
  return parser.handler().stack.release();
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
