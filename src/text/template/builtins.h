#pragma once

#include "text/template/function.h"

// The names that every template can use.
namespace rushlight::jinja {

// Each is null for an unknown name.
const Builtin* find_filter(std::string_view name);
const Builtin* find_sequence_filter(std::string_view name);
const Builtin* find_test(std::string_view name);
const Builtin* find_string_method(std::string_view name);
const Builtin* find_case_method(std::string_view name);

// The method bound to `owner`. One that would change it is undefined, as in Jinja's immutable sandbox.
std::optional<Value> find_method(const Value& owner, const Value& name);
// range, dict, raise_exception and the like; undefined for an unknown name.
Value find_global(const Value& name);

// What more than one of the tables needs.
Value call_method(const Value& owner, const char* name, const Items& arguments = {});
Value join(const Text& separator, const Value& strings);
Items pairs_of(const Dict& dict);
Dict construct_dict(Arguments& arguments);
// Jinja's `title` filter, which finds words by another rule than the method.
Value title_words(const Text& text);

}  // namespace rushlight::jinja
