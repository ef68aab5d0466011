#pragma once

#include <functional>

#include "text/template/value.h"

namespace rushlight::jinja {

// The variable `loop`. It takes items from its source only as they are needed, because a loop's
// condition may read what the body sets.
class Loop : public Object, public std::enable_shared_from_this<Loop> {
 public:
  // It belongs to the running `for`, which a namespace can let the variable outlive.
  struct State {
    std::function<std::optional<Value>()> take;
    std::function<Value(const Value& items)> recurse;  // Empty unless the loop is recursive.
    size_t depth = 0;
    Items taken;
    size_t started = 0;  // Iterations, the current one included.
    Value last_changed;
  };

  explicit Loop(std::weak_ptr<State> state) : state_(std::move(state)) {}

  // Starts the next iteration.
  std::optional<Value> next() override;

  std::string_view type_name() const override { return "loop"; }
  Value attribute(const Value& name) override;
  bool is_callable() const override { return true; }
  Value call(Arguments& arguments) override;

 private:
  State& state() const;
  bool has_item(size_t index);
  size_t count();
  Value cycle(Arguments& arguments);
  Value changed(Arguments& arguments);

  std::weak_ptr<State> state_;
};

}  // namespace rushlight::jinja
