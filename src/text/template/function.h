#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "text/template/value.h"

namespace rushlight::jinja {

// The arguments of one call. The callee takes them in the order of its parameters, each by position
// or else by name, as Python binds them.
class Arguments {
 public:
  void add(Value value) { positional_.push_back(std::move(value)); }
  void add(const Value& name, Value value);

  std::optional<Value> take_optional(std::string_view name);
  Value take(std::string_view name);
  Value take(std::string_view name, const Value& fallback) { return take_optional(name).value_or(fallback); }
  std::optional<Value> take_named(std::string_view name);
  Items take_all_positional();
  Dict take_all_named();
  Arguments take_all() { return std::exchange(*this, {}); }

  bool has_positional() const { return taken_ < positional_.size(); }
  bool has_named() const { return !named_.empty(); }
  int depth() const;
  // Fails on an argument that was not taken.
  void finish() const;

 private:
  Items positional_;
  size_t taken_ = 0;
  Vector<Dict::Entry> named_;
};

// A filter, a test or a method.
struct Builtin {
  std::string_view name;
  Value (*body)(const Value& self, Arguments& arguments);

  Value operator()(const Value& self, Arguments arguments = {}) const;
};

// Null for a name that `table` lacks.
const Builtin* find_builtin(std::span<const Builtin> table, std::string_view name);

Value call(const Value& callee, Arguments arguments);

// `depth` is that of the deepest value that `body` or `next` captures.
Value make_function(int depth, std::function<Value(Arguments&)> body);
// Like Python's, a generator is lazy, is always true, has no length, and is used up by one pass.
Value make_generator(int depth, std::function<std::optional<Value>()> next);
Value make_generator(Items items);

}  // namespace rushlight::jinja
