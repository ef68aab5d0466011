#include "text/template/loop.h"

#include <cstdint>

#include "base/error.h"
#include "text/template/function.h"

namespace rushlight::jinja {

Loop::State& Loop::state() const {
  const std::shared_ptr<State> state = state_.lock();
  if (!state) fail("'loop' is used after its loop has ended");
  return *state;
}

bool Loop::has_item(size_t index) {
  State& loop = state();
  while (loop.taken.size() <= index) {
    std::optional<Value> item = loop.take();
    if (!item) return false;
    loop.taken.push_back(std::move(*item));
  }
  return true;
}

size_t Loop::count() {
  has_item(SIZE_MAX);
  return state().taken.size();
}

std::optional<Value> Loop::next() {
  State& loop = state();
  if (!has_item(loop.started)) return std::nullopt;
  return loop.taken[loop.started++];
}

Value Loop::attribute(const Value& name) {
  const State& loop = state();
  const std::string_view wanted = name.bytes();
  if (wanted == "index") return loop.started;
  if (wanted == "index0") return loop.started - 1;
  if (wanted == "first") return loop.started == 1;
  if (wanted == "last") return !has_item(loop.started);
  if (wanted == "length") return count();
  if (wanted == "revindex") return count() - loop.started + 1;
  if (wanted == "revindex0") return count() - loop.started;
  if (wanted == "depth") return loop.depth + 1;
  if (wanted == "depth0") return loop.depth;
  if (wanted == "previtem" && loop.started > 1) return loop.taken[loop.started - 2];
  if (wanted == "nextitem" && has_item(loop.started)) return loop.taken[loop.started];
  if (wanted == "cycle") return make_function(0, std::bind_front(&Loop::cycle, shared_from_this()));
  if (wanted == "changed") return make_function(0, std::bind_front(&Loop::changed, shared_from_this()));
  return Value::missing(name);
}

Value Loop::cycle(Arguments& arguments) {
  const Items choices = arguments.take_all_positional();
  if (choices.empty()) fail("loop.cycle() needs at least one item");
  return choices[(state().started - 1) % choices.size()];
}

Value Loop::changed(Arguments& arguments) {
  const Value values = arguments.take_all_positional();
  return !equal(std::exchange(state().last_changed, values), values);
}

Value Loop::call(Arguments& arguments) {
  if (!state().recurse) fail("only a loop marked 'recursive' can be called");
  return state().recurse(arguments.take("iterable"));
}

}  // namespace rushlight::jinja
