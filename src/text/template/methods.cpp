// The methods of dicts and lists, and how a method is bound to its value.

#include <algorithm>

#include "base/error.h"
#include "text/template/builtins.h"

namespace rushlight::jinja {
namespace {

Value view(const Dict& dict, Value Dict::Entry::* part, const char* label) {
  Items items;
  for (const Dict::Entry& entry : dict.entries()) items.push_back(entry.*part);
  return {std::move(items), Kind::kView, label};
}

Value get(const Value& self, Arguments& arguments) {
  const Value* value = self.dict().find(arguments.take("key"));
  const Value fallback = arguments.take("default", Value::none());
  return value ? *value : fallback;
}

Value copy(const Value& self, Arguments&) { return self; }

Value count(const Value& self, Arguments& arguments) {
  const Value wanted = arguments.take("value");
  spend(length(self));
  return std::ranges::count_if(self.items(), [&](const Value& item) { return equal(item, wanted); });
}

Value index_of(const Value& self, Arguments& arguments) {
  const Value wanted = arguments.take("value");
  spend(length(self));
  const auto found =
      std::ranges::find_if(self.items(), [&](const Value& item) { return equal(item, wanted); });
  if (found == self.items().end()) fail("the value is not in the list");
  return found - self.items().begin();
}

// Those with no body would change the dict. They are listed because they hide keys of the same name.
constexpr Builtin kDictMethods[] = {
    {"clear", nullptr},
    {"copy", copy},
    {"get", get},
    {"items",
     [](const Value& self, Arguments&) { return Value(pairs_of(self.dict()), Kind::kView, "dict_items"); }},
    {"keys", [](const Value& self, Arguments&) { return view(self.dict(), &Dict::Entry::key, "dict_keys"); }},
    {"pop", nullptr},
    {"popitem", nullptr},
    {"setdefault", nullptr},
    {"update", nullptr},
    {"values",
     [](const Value& self, Arguments&) { return view(self.dict(), &Dict::Entry::value, "dict_values"); }},
};

constexpr Builtin kListMethods[] = {{"copy", copy}, {"count", count}, {"index", index_of}};

const Builtin* find_unbound(const Value& owner, std::string_view name) {
  if (owner.is_dict()) return find_builtin(kDictMethods, name);
  if (owner.is_string()) return find_string_method(name);
  return owner.has_items() && owner.kind() != Kind::kView ? find_builtin(kListMethods, name) : nullptr;
}

bool takes_names(std::string_view method) {
  return method == "format" || method == "split" || method == "rsplit" || method == "splitlines";
}

}  // namespace

std::optional<Value> find_method(const Value& owner, const Value& name) {
  const Builtin* method = find_unbound(owner, name.bytes());
  if (!method) return std::nullopt;
  if (!method->body) return Value::missing(name);
  return make_function(owner.depth(), [owner, method](Arguments& arguments) {
    if (arguments.has_named() && !takes_names(method->name))
      fail("{}() takes no named arguments", method->name);
    return method->body(owner, arguments);
  });
}

Value call_method(const Value& owner, const char* name, const Items& arguments) {
  Arguments given;
  for (const Value& argument : arguments) given.add(argument);
  return (*find_unbound(owner, name))(owner, std::move(given));
}

Items pairs_of(const Dict& dict) {
  Items pairs;
  for (const auto& [key, value] : dict.entries()) pairs.emplace_back(Items{key, value}, Kind::kTuple);
  return pairs;
}

}  // namespace rushlight::jinja
