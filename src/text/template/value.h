#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "text/template/budget.h"
#include "text/template/text.h"

namespace rushlight::jinja {

class Arguments;
class Dict;
class Object;
class Value;

// Wide enough for every integer of a JSON document, signed or not.
using Integer = __int128;
using Items = Vector<Value>;

enum class Kind : std::uint8_t {
  kUndefined,
  kNone,
  kBoolean,
  kInteger,
  kFloat,
  kString,
  kList,
  kTuple,
  kRange,
  kView,  // What a dict's keys(), values() and items() give.
  kDict,
  kObject,
};

// A Python value. Strings and containers are immutable and shared, so a copy is cheap.
class Value {
 public:
  Value() = default;
  template <std::integral T>
  Value(T number) : kind_(std::same_as<T, bool> ? Kind::kBoolean : Kind::kInteger), integer_(number) {}
  Value(Integer number) : kind_(Kind::kInteger), integer_(number) {}
  Value(double number) : kind_(Kind::kFloat), float_(number) {}
  Value(Text text) : kind_(Kind::kString), shared_(make<Text>(std::move(text))) {}
  Value(const char* trusted) : Value(Text(trusted)) {}
  Value(Items items, Kind kind = Kind::kList, std::string label = {});
  Value(Dict dict);
  // `depth` is that of the deepest value whose lifetime the object extends.
  Value(std::shared_ptr<Object> object, int depth);

  static Value none();
  // The undefined value that looking up `name` gave.
  static Value missing(const Value& name);
  // This string as Jinja's `safe` leaves it: adding another string to it escapes that one for HTML.
  Value as_markup() const;

  Kind kind() const { return kind_; }
  bool is_undefined() const { return kind_ == Kind::kUndefined; }
  bool is_none() const { return kind_ == Kind::kNone; }
  bool is_integral() const { return kind_ == Kind::kBoolean || kind_ == Kind::kInteger; }
  bool is_number() const { return is_integral() || kind_ == Kind::kFloat; }
  bool is_string() const { return kind_ == Kind::kString; }
  bool is_markup() const { return markup_; }
  bool has_items() const { return kind_ >= Kind::kList && kind_ <= Kind::kView; }
  bool is_dict() const { return kind_ == Kind::kDict; }
  // How many containers nest here. It is limited, because destructors recurse through them.
  int depth() const { return depth_; }

  // Each of these fails on a value of another type.
  Integer integer() const;
  double number() const;
  const Text& text() const;
  std::string_view bytes() const { return text().bytes(); }
  const Items& items() const;
  const Dict& dict() const;
  // The integer, clamped far beyond any size but short of overflow.
  std::int64_t index() const;

  // How Python prints a range, or names a view.
  std::string_view label() const;
  // Null for any other kind.
  Object* object() const { return kind_ == Kind::kObject ? static_cast<Object*>(shared_.get()) : nullptr; }

  bool truth() const;
  bool is_same_as(const Value& other) const;
  std::string_view type_name() const;

  void require_defined() const;
  [[noreturn]] void fail_type(std::string_view wanted) const;

 private:
  void contain(int depth);

  Kind kind_ = Kind::kUndefined;
  bool markup_ = false;
  int depth_ = 0;
  union {
    Integer integer_ = 0;
    double float_;
  };
  std::shared_ptr<void> shared_;
};

bool equal(const Value& left, const Value& right);
bool less(const Value& left, const Value& right, bool or_equal = false);
bool is_hashable(const Value& value);
int deepest(const Items& items);

// Keeps its keys in the order of insertion.
class Dict {
 public:
  struct Entry {
    Value key;
    Value value;
  };

  const Vector<Entry>& entries() const { return entries_; }
  size_t size() const { return entries_.size(); }
  const Value* find(const Value& key) const;
  void set(const Value& key, Value value);

 private:
  size_t position(const Value& key) const;

  Vector<Entry> entries_;
  // From hash to position. Small dicts do without.
  std::multimap<size_t, size_t, std::less<>, Metered<std::pair<const size_t, size_t>>> index_;
};

// A value with behaviour or state: a function, a generator, a namespace or a loop.
class Object {
 public:
  virtual ~Object() = default;

  virtual std::string_view type_name() const = 0;
  virtual Value attribute(const Value& name) { return Value::missing(name); }

  virtual bool is_callable() const { return false; }
  virtual Value call(Arguments& arguments);

  virtual bool is_iterable() const { return false; }
  virtual std::optional<Value> next();
};

// Visits what a Python `for` would. A value that is not iterable fails at the first `next`.
class Cursor {
 public:
  explicit Cursor(Value source) : source_(std::move(source)) {}
  std::optional<Value> next();

 private:
  Value source_;
  size_t position_ = 0;
};

bool is_iterable(const Value& value);
Items collect(const Value& iterable);
size_t length(const Value& value);

}  // namespace rushlight::jinja
