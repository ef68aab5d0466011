#include "text/template/value.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace rushlight::jinja {
namespace {

constexpr size_t kMaxUnindexedKeys = 8;
// Freeing a closure takes several times the stack that freeing a list does.
constexpr int kLevelsPerObject = 4;

struct Sequence {
  Items items;
  std::string label;
};

// Holds every double and every 64-bit integer exactly.
long double exact(const Value& number) {
  return number.is_integral() ? static_cast<long double>(number.integer()) : number.number();
}

int compare_bytes(std::string_view left, std::string_view right) {
  spend(std::min(left.size(), right.size()) / kBytesCopiedPerStep);
  return left.compare(right);
}

size_t hash(const Value& value) {
  descend();
  if (value.is_number()) return std::hash<double>()(value.number());
  if (value.is_string()) {
    spend(value.bytes().size() / kBytesScannedPerStep);
    return std::hash<std::string_view>()(value.bytes());
  }
  size_t combined = 0;
  if (value.has_items()) {
    for (const Value& item : value.items()) combined = combined * 1'000'003 + hash(item);
  }
  return combined;
}

}  // namespace

Value::Value(Items items, Kind kind, std::string label) : kind_(kind) {
  contain(deepest(items));
  shared_ = make<Sequence>(Sequence{std::move(items), std::move(label)});
}

Value::Value(Dict dict) : kind_(Kind::kDict) {
  for (const auto& [key, value] : dict.entries()) contain(std::max(key.depth_, value.depth_));
  shared_ = make<Dict>(std::move(dict));
}

Value::Value(std::shared_ptr<Object> object, int depth) : kind_(Kind::kObject), shared_(std::move(object)) {
  contain(depth + kLevelsPerObject - 1);
}

void Value::contain(int depth) {
  if (depth >= kMaxValueDepth) fail("a value nests more than {} deep", kMaxValueDepth);
  depth_ = std::max(depth_, depth + 1);
}

Value Value::none() {
  Value value;
  value.kind_ = Kind::kNone;
  return value;
}

Value Value::missing(const Value& name) {
  Value value;
  if (name.is_string()) value.shared_ = name.shared_;
  return value;
}

Value Value::as_markup() const {
  Value value = *this;
  value.markup_ = true;
  return value;
}

Integer Value::integer() const {
  if (!is_integral()) fail_type("an integer");
  return integer_;
}

std::int64_t Value::index() const {
  constexpr Integer kFar = Integer{1} << 60;
  return static_cast<std::int64_t>(std::clamp(integer(), -kFar, kFar));
}

double Value::number() const {
  if (!is_number()) fail_type("a number");
  return is_integral() ? static_cast<double>(integer_) : float_;
}

const Text& Value::text() const {
  if (!is_string()) fail_type("a string");
  return *static_cast<const Text*>(shared_.get());
}

const Items& Value::items() const {
  if (!has_items()) fail_type("a list");
  return static_cast<const Sequence*>(shared_.get())->items;
}

const Dict& Value::dict() const {
  if (!is_dict()) fail_type("a dict");
  return *static_cast<const Dict*>(shared_.get());
}

std::string_view Value::label() const {
  return has_items() ? static_cast<const Sequence*>(shared_.get())->label : std::string_view();
}

bool Value::truth() const {
  if (is_integral()) return integer_ != 0;
  if (is_number()) return float_ != 0;
  if (is_string()) return text().size() > 0;
  return object() || (!is_none() && length(*this) > 0);
}

bool Value::is_same_as(const Value& other) const {
  if (kind_ != other.kind_ || is_undefined()) return false;
  return is_number() ? equal(*this, other) : shared_ == other.shared_;
}

std::string_view Value::type_name() const {
  constexpr std::string_view kNames[] = {"undefined", "none",  "bool",  "int",       "float", "str",
                                         "list",      "tuple", "range", "dict view", "dict"};
  return object() ? object()->type_name() : kNames[static_cast<int>(kind_)];
}

void Value::require_defined() const {
  if (!is_undefined()) return;
  if (!shared_) fail("a value is undefined");
  fail("'{}' is undefined", static_cast<const Text*>(shared_.get())->bytes());
}

void Value::fail_type(std::string_view wanted) const {
  require_defined();
  fail("expected {}, found {}", wanted, type_name());
}

bool equal(const Value& left, const Value& right) {
  if (left.is_string() && right.is_string()) {
    return left.text().size() == right.text().size() && compare_bytes(left.bytes(), right.bytes()) == 0;
  }
  if (left.is_integral() && right.is_integral()) return left.integer() == right.integer();
  if (left.is_number() && right.is_number()) return exact(left) == exact(right);
  if (left.kind() != right.kind()) return false;
  if (left.is_undefined() || left.is_same_as(right)) return true;
  if (left.object() || length(left) != length(right)) return false;
  descend();
  spend(length(left));
  if (left.has_items()) return std::ranges::equal(left.items(), right.items(), equal);
  return std::ranges::all_of(left.dict().entries(), [&](const Dict::Entry& entry) {
    const Value* other = right.dict().find(entry.key);
    return other && equal(entry.value, *other);
  });
}

bool less(const Value& left, const Value& right, bool or_equal) {
  descend();
  const auto precedes = [&](auto first, auto second) { return or_equal ? first <= second : first < second; };
  if (left.is_integral() && right.is_integral()) return precedes(left.integer(), right.integer());
  if (left.is_number() && right.is_number()) return precedes(exact(left), exact(right));
  if (left.is_string() && right.is_string()) return precedes(compare_bytes(left.bytes(), right.bytes()), 0);
  if (left.kind() == right.kind() && (left.kind() == Kind::kList || left.kind() == Kind::kTuple)) {
    const auto [first, second] = std::ranges::mismatch(left.items(), right.items(), equal);
    spend(first - left.items().begin());
    if (first != left.items().end() && second != right.items().end()) return less(*first, *second, or_equal);
    return precedes(length(left), length(right));
  }
  left.require_defined();
  right.require_defined();
  fail("{} and {} have no order", left.type_name(), right.type_name());
}

bool is_hashable(const Value& value) {
  if (value.kind() != Kind::kTuple) return value.kind() <= Kind::kString || value.kind() == Kind::kRange;
  descend();
  spend(value.items().size());
  return std::ranges::all_of(value.items(), is_hashable);
}

int deepest(const Items& items) {
  int depth = 0;
  for (const Value& item : items) depth = std::max(depth, item.depth());
  return depth;
}

size_t Dict::position(const Value& key) const {
  if (!is_hashable(key)) key.fail_type("a value that can be a key");
  if (index_.empty()) {
    spend(size() / 4);
    const auto has_key = [&](const Entry& entry) { return equal(entry.key, key); };
    return std::ranges::find_if(entries_, has_key) - entries_.begin();
  }
  spend(std::bit_width(size()));
  for (auto [candidate, end] = index_.equal_range(hash(key)); candidate != end; ++candidate) {
    spend(2);
    if (equal(entries_[candidate->second].key, key)) return candidate->second;
  }
  return size();
}

const Value* Dict::find(const Value& key) const {
  const size_t at = position(key);
  return at < size() ? &entries_[at].value : nullptr;
}

void Dict::set(const Value& key, Value value) {
  const size_t at = position(key);
  if (at == size()) entries_.push_back({key, {}});
  entries_[at].value = std::move(value);
  if (size() <= kMaxUnindexedKeys) return;
  for (size_t i = index_.size(); i < size(); ++i) index_.emplace(hash(entries_[i].key), i);
}

Value Object::call(Arguments&) { fail("expected a function, found {}", type_name()); }

std::optional<Value> Object::next() { fail("expected something to iterate over, found {}", type_name()); }

std::optional<Value> Cursor::next() {
  descend();
  if (Object* object = source_.object()) return object->next();
  if (!is_iterable(source_)) source_.fail_type("something to iterate over");
  if (position_ == (source_.is_string() ? source_.text().size() : length(source_))) return std::nullopt;
  if (source_.has_items()) return source_.items()[position_++];
  if (source_.is_dict()) return source_.dict().entries()[position_++].key;
  const Character character = character_at(source_.bytes(), position_);
  position_ = character.end;
  return source_.text().slice(character.begin, character.end);
}

bool is_iterable(const Value& value) {
  return value.object() ? value.object()->is_iterable() : !value.is_none() && !value.is_number();
}

Items collect(const Value& iterable) {
  Items items;
  for (Cursor cursor(iterable); auto item = cursor.next();) items.push_back(std::move(*item));
  return items;
}

size_t length(const Value& value) {
  if (value.has_items()) return value.items().size();
  if (value.is_dict()) return value.dict().size();
  if (value.is_string()) return count_characters(value.bytes());
  if (!value.is_undefined()) value.fail_type("something with a length");
  return 0;
}

}  // namespace rushlight::jinja
