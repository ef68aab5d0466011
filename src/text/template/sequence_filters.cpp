// Jinja's filters on lists, dicts and whatever else can be iterated over.

#include <algorithm>

#include "base/error.h"
#include "text/template/builtins.h"
#include "text/template/operators.h"
#include "text/template/print.h"

namespace rushlight::jinja {
namespace {

// Picks from an item what an `attribute` argument names, such as "function.name". None picks the item.
class Picker {
 public:
  explicit Picker(const Value& attribute, Value fallback = Value::none()) : fallback_(std::move(fallback)) {
    if (attribute.is_string()) {
      for (const Value& part : collect(call_method(attribute, "split", {"."})))
        path_.push_back(path_key(Text(part.bytes())));
    } else if (!attribute.is_none()) {
      path_.push_back(attribute);
    }
  }

  Value operator()(Value item) const {
    spend(path_.size());
    for (const Value& key : path_) {
      item = get_item(item, key);
      if (item.is_undefined() && !fallback_.is_none()) item = fallback_;
    }
    return item;
  }

 private:
  Items path_;
  Value fallback_;
};

Picker take_attribute(Arguments& arguments) { return Picker(arguments.take("attribute", Value::none())); }

bool take_flag(Arguments& arguments, std::string_view name) { return arguments.take(name, false).truth(); }

Value sort_key(const Value& value, bool case_sensitive) {
  return value.is_string() && !case_sensitive ? call_method(value, "lower") : value;
}

Items sorted_by(const Items& items, const Items& keys, bool reverse) {
  Vector<const Value*> order;
  for (const Value& key : keys) order.push_back(&key);
  std::ranges::stable_sort(
      order, [&](auto* left, auto* right) { return reverse ? less(*right, *left) : less(*left, *right); });
  Items sorted;
  for (const Value* key : order) sorted.push_back(items[key - keys.data()]);
  return sorted;
}

Value sort(const Value& self, Arguments& arguments) {
  const bool reverse = take_flag(arguments, "reverse");
  const bool case_sensitive = take_flag(arguments, "case_sensitive");
  const Value attributes = arguments.take("attribute", Value::none());
  Vector<Picker> pickers;
  for (const Value& attribute :
       attributes.is_string() ? collect(call_method(attributes, "split", {","})) : Items{attributes}) {
    pickers.emplace_back(attribute);
  }
  const Items items = collect(self);
  Items keys;
  for (const Value& item : items) {
    Items key;
    for (const Picker& pick : pickers) key.push_back(sort_key(pick(item), case_sensitive));
    keys.emplace_back(std::move(key));
  }
  return sorted_by(items, keys, reverse);
}

Value sort_dict(const Value& self, Arguments& arguments) {
  const bool case_sensitive = take_flag(arguments, "case_sensitive");
  const Value by = arguments.take("by", "key");
  if (by.bytes() != "key" && by.bytes() != "value")
    fail("dictsort sorts by key or value, not '{}'", by.bytes());
  Items keys;
  for (const auto& [key, value] : self.dict().entries())
    keys.push_back(sort_key(by.bytes() == "key" ? key : value, case_sensitive));
  return sorted_by(pairs_of(self.dict()), keys, take_flag(arguments, "reverse"));
}

template <bool kLargest>
Value extreme(const Value& self, Arguments& arguments) {
  const bool case_sensitive = take_flag(arguments, "case_sensitive");
  const Picker pick = take_attribute(arguments);
  Value best;
  std::optional<Value> best_key;
  for (const Value& item : collect(self)) {
    Value key = sort_key(pick(item), case_sensitive);
    if (best_key && !(kLargest ? less(*best_key, key) : less(key, *best_key))) continue;
    best = item;
    best_key = std::move(key);
  }
  return best;
}

Value unique(const Value& self, Arguments& arguments) {
  const int depth = std::max(self.depth(), arguments.depth());
  const bool case_sensitive = take_flag(arguments, "case_sensitive");
  return make_generator(depth, [case_sensitive, pick = take_attribute(arguments), cursor = Cursor(self),
                                seen = Dict()]() mutable {
    while (std::optional<Value> item = cursor.next()) {
      const Value key = sort_key(pick(*item), case_sensitive);
      if (seen.find(key)) continue;
      seen.set(key, true);
      return item;
    }
    return std::optional<Value>();
  });
}

Value sum(const Value& self, Arguments& arguments) {
  const Picker pick = take_attribute(arguments);
  Value total = arguments.take("start", 0);
  if (total.is_string()) total.fail_type("a number or a list to start a sum");
  for (const Value& item : collect(self)) total = add(total, pick(item));
  return total;
}

Value join_items(const Value& self, Arguments& arguments) {
  const Value separator = to_string(arguments.take("d", ""));
  const Picker pick = take_attribute(arguments);
  Items items = collect(self);
  for (Value& item : items) item = to_string(pick(item));
  return join(separator.text(), std::move(items));
}

Value batch(const Value& self, Arguments& arguments) {
  const std::int64_t size = arguments.take("linecount").index();
  if (size < 1) fail("a batch needs at least 1 item, not {}", size);
  const Value fill = arguments.take("fill_with", Value::none());
  const Items items = collect(self);
  Items batches;
  for (std::int64_t at = 0; at < std::ssize(items); at += size) {
    Items row(items.begin() + at, items.begin() + std::min(at + size, std::ssize(items)));
    while (!fill.is_none() && std::ssize(row) < size) row.push_back(fill);
    batches.emplace_back(std::move(row));
  }
  return make_generator(std::move(batches));
}

// Takes the name of a filter or a test, and the arguments that go with it.
std::function<Value(const Value&)> take_builtin(Arguments& arguments,
                                                const Builtin* (*find)(std::string_view)) {
  const Value name = arguments.take("name");
  return [name, builtin = find(name.bytes()), rest = arguments.take_all()](const Value& item) {
    if (!builtin) fail("no filter or test is named '{}'", name.bytes());
    return (*builtin)(item, rest);
  };
}

// `map` and `select` take anything false, such as none, for an empty list.
Cursor cursor_unless_false(const Value& value) { return Cursor(value.truth() ? value : Value()); }

Value map(const Value& self, Arguments& arguments) {
  const int depth = std::max(self.depth(), arguments.depth());
  std::function<Value(const Value&)> transform;
  if (arguments.has_positional()) {
    transform = take_builtin(arguments, find_filter);
  } else {
    const Value attribute = arguments.take("attribute");
    transform = Picker(attribute, arguments.take("default", Value::none()));
  }
  return make_generator(depth, [transform, cursor = cursor_unless_false(self)]() mutable {
    const std::optional<Value> item = cursor.next();
    return item ? transform(*item) : item;
  });
}

Value keep_items(const Value& self, Arguments& arguments, bool by_attribute, bool wanted) {
  const int depth = std::max(self.depth(), arguments.depth());
  const Picker pick(by_attribute ? arguments.take("attribute") : Value::none());
  const auto test = arguments.has_positional() ? take_builtin(arguments, find_test)
                                               : [](const Value& item) { return item; };
  return make_generator(depth, [pick, test, wanted, cursor = cursor_unless_false(self)]() mutable {
    std::optional<Value> item = cursor.next();
    while (item && test(pick(*item)).truth() != wanted) item = cursor.next();
    return item;
  });
}

Value items(const Value& self, Arguments&) {
  if (self.is_dict()) return make_generator(pairs_of(self.dict()));
  return make_generator(self.depth(), [self]() -> std::optional<Value> {
    if (!self.is_undefined()) self.fail_type("a dict");
    return std::nullopt;
  });
}

Value last(const Value& self, Arguments&) {
  if (length(self) == 0) return {};
  if (self.is_string()) return get_item(self, -1);
  return self.is_dict() ? self.dict().entries().back().key : self.items().back();
}

Value reverse(const Value& self, Arguments&) {
  if (self.is_string()) return get_slice(self, Value::none(), Value::none(), -1);
  Items items = collect(self);
  std::ranges::reverse(items);
  return self.object() ? Value(std::move(items)) : make_generator(std::move(items));
}

Value count(const Value& self, Arguments&) { return length(self); }

constexpr Builtin kFilters[] = {
    {"batch", batch},
    {"count", count},
    {"dictsort", sort_dict},
    {"first", [](const Value& self, Arguments&) { return Cursor(self).next().value_or(Value()); }},
    {"items", items},
    {"join", join_items},
    {"last", last},
    {"length", count},
    {"list", [](const Value& self, Arguments&) { return Value(collect(self)); }},
    {"map", map},
    {"max", extreme<true>},
    {"min", extreme<false>},
    {"reject",
     [](const Value& self, Arguments& arguments) { return keep_items(self, arguments, false, false); }},
    {"rejectattr",
     [](const Value& self, Arguments& arguments) { return keep_items(self, arguments, true, false); }},
    {"reverse", reverse},
    {"select",
     [](const Value& self, Arguments& arguments) { return keep_items(self, arguments, false, true); }},
    {"selectattr",
     [](const Value& self, Arguments& arguments) { return keep_items(self, arguments, true, true); }},
    {"sort", sort},
    {"sum", sum},
    {"unique", unique},
};

}  // namespace

const Builtin* find_sequence_filter(std::string_view name) { return find_builtin(kFilters, name); }

}  // namespace rushlight::jinja
