// The functions of Jinja and of `transformers` that a template calls by name.

#include <chrono>
#include <ctime>

#include "base/error.h"
#include "base/utf8.h"
#include "text/template/builtins.h"
#include "text/template/operators.h"
#include "text/template/print.h"

namespace rushlight::jinja {
namespace {

constexpr size_t kMaxRange = 100'000;  // As in Jinja's sandbox.
constexpr size_t kMaxDateBytes = 4096;

Value range(Arguments& arguments) {
  Items bounds = arguments.take_all_positional();
  if (bounds.empty() || bounds.size() > 3) fail("range() takes 1 to 3 arguments, not {}", bounds.size());
  if (bounds.size() == 1) bounds.insert(bounds.begin(), 0);
  const Integer start = bounds[0].integer();
  const Integer stop = bounds[1].integer();
  const Integer step = bounds.size() == 3 ? bounds[2].integer() : 1;
  if (step == 0) fail("a range's step is zero");
  const bool empty = step > 0 ? start >= stop : start <= stop;
  const Value count = empty ? 0 : negate(floor_divide(subtract(start, stop), step));
  if (count.integer() > kMaxRange) fail("a range has more than {} items", kMaxRange);
  Items items;
  items.reserve(count.index());
  for (std::int64_t i = 0; i < count.index(); ++i) items.emplace_back(start + i * step);
  return {std::move(items), Kind::kRange,
          step == 1 ? fmt::format("range({}, {})", start, stop)
                    : fmt::format("range({}, {}, {})", start, stop, step)};
}

class Cycler : public Object, public std::enable_shared_from_this<Cycler> {
 public:
  explicit Cycler(Value items) : items_(std::move(items)) {}

  std::string_view type_name() const override { return "cycler"; }

  Value attribute(const Value& name) override {
    if (name.bytes() == "current") return items_.items()[position_];
    if (name.bytes() != "next" && name.bytes() != "reset") return Value::missing(name);
    return make_function(items_.depth(),
                         [self = shared_from_this(), reset = name.bytes() == "reset"](Arguments&) {
                           const size_t position = self->position_;
                           self->position_ = reset ? 0 : (position + 1) % length(self->items_);
                           return reset ? Value::none() : self->items_.items()[position];
                         });
  }

 private:
  Value items_;
  size_t position_ = 0;
};

Value cycler(Arguments& arguments) {
  const Value items = arguments.take_all_positional();
  if (!items.truth()) fail("cycler() needs at least one item");
  return {make<Cycler>(items), items.depth()};
}

Value joiner(Arguments& arguments) {
  const Value separator = arguments.take("sep", ", ");
  return make_function(separator.depth(), [separator, used = false](Arguments&) mutable {
    return std::exchange(used, true) ? separator : Value("");
  });
}

Value raise_exception(Arguments& arguments) { fail("{}", to_string(arguments.take("message")).bytes()); }

Value strftime_now(Arguments& arguments) {
  spend(kMaxDateBytes / kBytesScannedPerStep);
  const Value format = arguments.take("format");
  const Text& given = format.text();
  if (given.size() > kMaxDateBytes) fail("a date format has more than {} bytes", kMaxDateBytes);
  const auto now = std::chrono::system_clock::now();
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  std::tm local{};
  localtime_r(&seconds, &local);

  // Python adds microseconds, and knows no time zone. The space tells an empty date from one too long.
  std::string pattern = " ";
  spend(given.size());
  for (size_t at = 0; at < given.size();) {
    const std::string_view part = given.bytes().substr(at, given.bytes()[at] == '%' ? 2 : 1);
    at += part.size();
    if (part == "%f") {
      pattern += fmt::format("{:06}", now.time_since_epoch() / std::chrono::microseconds(1) % 1'000'000);
    } else if (part != "%z" && part != "%Z") {
      pattern += part;
    }
  }
  std::string date(kMaxDateBytes, '\0');
  date.resize(std::strftime(date.data(), date.size(), pattern.c_str(), &local));
  if (date.empty()) fail("a date has more than {} bytes", kMaxDateBytes);
  return Text(repair_utf8(date).substr(1), given.from_caller(0, given.size()));
}

}  // namespace

Dict construct_dict(Arguments& arguments) {
  Dict dict;
  if (arguments.has_positional()) {
    const Value source = arguments.take("source");
    source.require_defined();
    for (const Value& item : source.is_dict() ? pairs_of(source.dict()) : collect(source)) {
      const Items pair = collect(item);
      if (pair.size() != 2) fail("expected a key and a value, found {} items", pair.size());
      dict.set(pair[0], pair[1]);
    }
  }
  const Dict named = arguments.take_all_named();
  for (const auto& [name, value] : named.entries()) dict.set(name, value);
  return dict;
}

Value find_global(const Value& name) {
  constexpr std::pair<std::string_view, Value (*)(Arguments&)> kGlobals[] = {
      {"cycler", cycler}, {"dict", [](Arguments& arguments) { return Value(construct_dict(arguments)); }},
      {"joiner", joiner}, {"raise_exception", raise_exception},
      {"range", range},   {"strftime_now", strftime_now},
  };
  for (const auto& [known, body] : kGlobals) {
    if (known == name.bytes()) return make_function(0, body);
  }
  return Value::missing(name);
}

}  // namespace rushlight::jinja
