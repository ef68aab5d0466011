#include "text/template/function.h"

#include <algorithm>

#include "base/error.h"

namespace rushlight::jinja {
namespace {

class Function : public Object {
 public:
  explicit Function(std::function<Value(Arguments&)> body) : body_(std::move(body)) {}

  std::string_view type_name() const override { return "function"; }
  bool is_callable() const override { return true; }
  Value call(Arguments& arguments) override { return body_(arguments); }

 private:
  std::function<Value(Arguments&)> body_;
};

class Generator : public Object {
 public:
  explicit Generator(std::function<std::optional<Value>()> next) : next_(std::move(next)) {}

  std::string_view type_name() const override { return "generator"; }
  bool is_iterable() const override { return true; }
  std::optional<Value> next() override { return next_(); }

 private:
  std::function<std::optional<Value>()> next_;
};

}  // namespace

void Arguments::add(const Value& name, Value value) {
  if (!name.is_string()) name.fail_type("a string to name an argument");
  spend(named_.size());
  for (const Dict::Entry& entry : named_) {
    if (equal(entry.key, name)) fail("the argument '{}' is given twice", name.bytes());
  }
  named_.push_back({name, std::move(value)});
}

std::optional<Value> Arguments::take_named(std::string_view name) {
  spend(named_.size() * (1 + name.size() / kBytesCopiedPerStep));
  const auto entry = std::ranges::find(named_, name, [](const auto& named) { return named.key.bytes(); });
  if (entry == named_.end()) return std::nullopt;
  Value value = std::move(entry->value);
  named_.erase(entry);
  return value;
}

std::optional<Value> Arguments::take_optional(std::string_view name) {
  return has_positional() ? positional_[taken_++] : take_named(name);
}

Value Arguments::take(std::string_view name) {
  std::optional<Value> value = take_optional(name);
  if (!value) fail("the argument '{}' is missing", name);
  return std::move(*value);
}

Items Arguments::take_all_positional() {
  return {positional_.begin() + std::exchange(taken_, positional_.size()), positional_.end()};
}

Dict Arguments::take_all_named() {
  Dict dict;
  for (const auto& [name, value] : std::exchange(named_, {})) dict.set(name, value);
  return dict;
}

int Arguments::depth() const {
  int depth = deepest(positional_);
  for (const Dict::Entry& entry : named_) depth = std::max(depth, entry.value.depth());
  return depth;
}

void Arguments::finish() const {
  if (has_positional()) fail("expected at most {} arguments, found {}", taken_, positional_.size());
  if (has_named()) fail("unexpected argument '{}'", named_[0].key.bytes());
}

Value Builtin::operator()(const Value& self, Arguments arguments) const {
  descend();
  Value result = body(self, arguments);
  arguments.finish();
  return result;
}

const Builtin* find_builtin(std::span<const Builtin> table, std::string_view name) {
  const auto builtin = std::ranges::find(table, name, &Builtin::name);
  return builtin == table.end() ? nullptr : &*builtin;
}

Value call(const Value& callee, Arguments arguments) {
  if (!callee.object()) callee.fail_type("a function");
  Value result = callee.object()->call(arguments);
  arguments.finish();
  return result;
}

Value make_function(int depth, std::function<Value(Arguments&)> body) {
  return {make<Function>(std::move(body)), depth};
}

Value make_generator(int depth, std::function<std::optional<Value>()> next) {
  return {make<Generator>(std::move(next)), depth};
}

Value make_generator(Items items) {
  const Value list(std::move(items));
  return make_generator(list.depth(), [cursor = Cursor(list)]() mutable { return cursor.next(); });
}

}  // namespace rushlight::jinja
