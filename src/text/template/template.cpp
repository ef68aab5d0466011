#include "text/template/template.h"

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"
#include "text/template/interpreter.h"
#include "text/template/lexer.h"

namespace rushlight {
namespace {

using jinja::Value;

// Templates build markers from these, as in '<|' + message.role + '|>'.
bool is_known_role(std::string_view key, const json::value& value) {
  constexpr std::string_view kRoles[] = {"system", "user",     "assistant", "tool",       "developer",
                                         "model",  "function", "ipython",   "observation"};
  return key == "role" && value.is_string() &&
         std::ranges::count(kRoles, std::string_view(value.get_string())) > 0;
}

Value import_string(std::string_view bytes, bool from_caller) {
  require_utf8(bytes, "a string given to the chat template");
  return jinja::Text(bytes, from_caller);
}

Value import_value(const json::value& value, bool from_caller);

void import_members(jinja::Dict& dict, const json::object& object, bool from_caller) {
  for (const auto& [key, value] : object) {
    dict.set(import_string(key, from_caller), import_value(value, from_caller && !is_known_role(key, value)));
  }
}

Value import_value(const json::value& value, bool from_caller) {
  jinja::descend();
  if (value.is_string()) return import_string(value.get_string(), from_caller);
  if (value.is_bool()) return value.get_bool();
  if (value.is_int64()) return value.get_int64();
  if (value.is_uint64()) return value.get_uint64();
  if (value.is_double()) return value.get_double();
  if (value.is_null()) return Value::none();
  if (value.is_array()) {
    jinja::Items items;
    for (const json::value& item : value.get_array()) items.push_back(import_value(item, from_caller));
    return items;
  }
  jinja::Dict dict;
  import_members(dict, value.get_object(), from_caller);
  return dict;
}

// Runs `work(position)`, and adds to its error the line and column of the position that it left.
template <class Work>
auto located(std::string_view source, Work work) {
  size_t position = 0;
  try {
    return work(position);
  } catch (const Error& error) {
    jinja::reset_budget();
    const std::string_view before = source.substr(0, position);
    fail("chat template, line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
         jinja::count_characters(before.substr(before.rfind('\n') + 1)) + 1, error.what());
  }
}

}  // namespace

Template::Template(std::string_view source) {
  if (source.size() > jinja::kMaxSourceBytes) {
    fail("the chat template has {} bytes; the limit is {}", source.size(), jinja::kMaxSourceBytes);
  }
  require_utf8(source, "the chat template");
  jinja::reset_budget();
  const auto program = std::make_shared<jinja::Program>();
  program->source = jinja::normalize_source(source);
  located(program->source, [&](size_t& position) { jinja::parse(*program, position); });
  program_ = program;
}

MarkedText Template::render(const json::object& from_caller, const json::object& trusted) const {
  jinja::reset_budget();
  jinja::Dict variables;
  import_members(variables, trusted, false);
  import_members(variables, from_caller, true);
  return located(program_->source, [&](size_t& position) {
    return jinja::interpret(*program_, std::move(variables), position).release();
  });
}

}  // namespace rushlight
