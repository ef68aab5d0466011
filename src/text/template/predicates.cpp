// Jinja's tests: what follows `is`.

#include "text/template/builtins.h"
#include "text/template/operators.h"
#include "text/template/print.h"

namespace rushlight::jinja {
namespace {

template <Kind kKind>
Value is_kind(const Value& self, Arguments&) {
  return self.kind() == kKind;
}

template <bool kTruth>
Value is_boolean(const Value& self, Arguments&) {
  return self.is_same_as(kTruth);
}

template <int kRemainder>
Value has_parity(const Value& self, Arguments&) {
  return equal(modulo(self, 2), kRemainder);
}

template <bool kEqual>
Value is_equal(const Value& self, Arguments& arguments) {
  return equal(self, arguments.take("other")) == kEqual;
}

template <bool kOrEqual>
Value is_less(const Value& self, Arguments& arguments) {
  return less(self, arguments.take("other"), kOrEqual);
}

template <bool kOrEqual>
Value is_greater(const Value& self, Arguments& arguments) {
  return less(arguments.take("other"), self, kOrEqual);
}

template <const Builtin* (*kFind)(std::string_view)>
Value names_builtin(const Value& self, Arguments&) {
  return self.is_string() && kFind(self.bytes());
}

// Jinja's undefined value has the methods that these two look for, though it fails when they are used.
Value is_callable(const Value& self, Arguments&) {
  return self.is_undefined() || (self.object() && self.object()->is_callable());
}

Value is_sequence(const Value& self, Arguments&) {
  return is_iterable(self) && !self.object() && self.kind() != Kind::kView;
}

constexpr Builtin kTests[] = {
    {"!=", is_equal<false>},
    {"<", is_less<false>},
    {"<=", is_less<true>},
    {"==", is_equal<true>},
    {">", is_greater<false>},
    {">=", is_greater<true>},
    {"boolean", is_kind<Kind::kBoolean>},
    {"callable", is_callable},
    {"defined", [](const Value& self, Arguments&) -> Value { return !self.is_undefined(); }},
    {"divisibleby",
     [](const Value& self, Arguments& arguments) -> Value {
       return equal(modulo(self, arguments.take("num")), 0);
     }},
    {"eq", is_equal<true>},
    {"equalto", is_equal<true>},
    {"escaped", [](const Value& self, Arguments&) -> Value { return self.is_markup(); }},
    {"even", has_parity<0>},
    {"false", is_boolean<false>},
    {"filter", names_builtin<find_filter>},
    {"float", is_kind<Kind::kFloat>},
    {"ge", is_greater<true>},
    {"greaterthan", is_greater<false>},
    {"gt", is_greater<false>},
    {"in",
     [](const Value& self, Arguments& arguments) -> Value { return contains(arguments.take("seq"), self); }},
    {"integer", is_kind<Kind::kInteger>},
    {"iterable", [](const Value& self, Arguments&) -> Value { return is_iterable(self); }},
    {"le", is_less<true>},
    {"lessthan", is_less<false>},
    {"lower", [](const Value& self, Arguments&) { return call_method(to_string(self), "islower"); }},
    {"lt", is_less<false>},
    {"mapping", is_kind<Kind::kDict>},
    {"ne", is_equal<false>},
    {"none", is_kind<Kind::kNone>},
    {"number", [](const Value& self, Arguments&) -> Value { return self.is_number(); }},
    {"odd", has_parity<1>},
    {"sameas",
     [](const Value& self, Arguments& arguments) -> Value {
       return self.is_same_as(arguments.take("other"));
     }},
    {"sequence", is_sequence},
    {"string", is_kind<Kind::kString>},
    {"test", names_builtin<find_test>},
    {"true", is_boolean<true>},
    {"undefined", is_kind<Kind::kUndefined>},
    {"upper", [](const Value& self, Arguments&) { return call_method(to_string(self), "isupper"); }},
};

}  // namespace

const Builtin* find_test(std::string_view name) { return find_builtin(kTests, name); }

}  // namespace rushlight::jinja
