#include "text/template/interpreter.h"

#include "base/error.h"
#include "text/template/builtins.h"
#include "text/template/loop.h"
#include "text/template/operators.h"
#include "text/template/print.h"

namespace rushlight::jinja {
namespace {

// The one value that a template can change.
struct Namespace : Object {
  std::string_view type_name() const override { return "namespace"; }

  Value attribute(const Value& name) override {
    const Value* value = attributes.find(name);
    return value ? *value : Value::missing(name);
  }

  void set(const Value& name, const Value& value) {
    if (name.bytes().starts_with('_'))
      fail("a namespace cannot hold '{}', which starts with '_'", name.bytes());
    attributes.set(name, value);
  }

  Dict attributes;
};

// Only the call that made a scope owns it, so a scope's parent outlives it.
struct Scope : std::enable_shared_from_this<Scope> {
  explicit Scope(const Scope* outer) : parent(outer) {}

  const Scope* parent;
  Dict variables;
};

enum class Flow { kOnward, kBreak, kContinue };

// Functions that `evaluate` and `execute` dispatch to are kept out of line, so that each level of
// recursion takes only the stack that its own kind of node needs.
class Interpreter {
 public:
  explicit Interpreter(size_t& position) : position_(position) {}

  // Emptying every namespace before any is freed breaks cycles and long chains of them.
  ~Interpreter() {
    for (const auto& space : namespaces_) space->attributes = {};
  }

  Text run(const Block& body, Dict variables) {
    const auto scope = make<Scope>(nullptr);
    scope->variables = std::move(variables);
    Text out;
    execute(body, *scope, out);
    return out;
  }

 private:
  Flow execute(const Block& block, Scope& scope, Text& out) {
    for (const Statement* statement : block) {
      if (const Flow flow = execute(*statement, scope, out); flow != Flow::kOnward) return flow;
    }
    return Flow::kOnward;
  }

  Flow execute(const Statement& statement, Scope& scope, Text& out) {
    if (statement.kind == Statement::kBreak) return Flow::kBreak;
    if (statement.kind == Statement::kContinue) return Flow::kContinue;
    const Value value = evaluate(*statement.value, scope);
    if (statement.kind == Statement::kIf)
      return execute(value.truth() ? statement.body : statement.otherwise, scope, out);
    if (statement.kind == Statement::kFor) return run_loop(statement, value, 0, scope, out);
    if (statement.kind == Statement::kWith)
      return execute(statement.body, *bind(statement, value, scope), out);
    if (statement.kind == Statement::kSet) {
      assign(*statement.target, value, scope);
    } else {
      print(out, value);
    }
    return Flow::kOnward;
  }

  // A scope inside `outer` in which the statement's target has `value`.
  std::shared_ptr<Scope> bind(const Statement& statement, const Value& value, const Scope& outer) {
    auto inner = make<Scope>(&outer);
    assign(*statement.target, value, *inner);
    return inner;
  }

  [[gnu::noinline]] void assign(const Expression& target, const Value& value, Scope& scope) {
    position_ = target.offset;
    descend();
    if (target.kind == Expression::kVariable) return scope.variables.set(target.value, value);
    if (target.kind == Expression::kAttribute) {
      const Value owner = evaluate(*target.operands[0], scope);
      auto* space = dynamic_cast<Namespace*>(owner.object());
      if (!space) owner.fail_type("a namespace to assign to");
      return space->set(target.value, value);
    }
    const Items items = collect(value);
    if (items.size() != target.operands.size())
      fail("expected {} values to unpack, found {}", target.operands.size(), items.size());
    for (size_t i = 0; i < items.size(); ++i) assign(*target.operands[i], items[i], scope);
  }

  [[gnu::noinline]] Flow run_loop(const Statement& statement, const Value& items, size_t depth, Scope& scope,
                                  Text& out) {
    Cursor cursor(items);
    const auto state = make<Loop::State>();
    state->depth = depth;
    state->take = [&] {
      while (true) {
        position_ = statement.value->offset;
        std::optional<Value> item = cursor.next();
        if (!item || !statement.condition ||
            evaluate(*statement.condition, *bind(statement, *item, scope)).truth())
          return item;
      }
    };
    if (statement.recursive) {
      state->recurse = [&](const Value& children) {
        Text printed;
        run_loop(statement, children, depth + 1, scope, printed);
        return printed;
      };
    }
    const Value loop(make<Loop>(state), 0);
    // As in Jinja, `else` runs unless some iteration reached the end of the body.
    bool completed = false;
    while (const std::optional<Value> item = loop.object()->next()) {
      const auto inner = bind(statement, *item, scope);
      inner->variables.set(loop_name_, loop);
      const Flow flow = execute(statement.body, *inner, out);
      if (flow == Flow::kBreak) break;
      completed |= flow == Flow::kOnward;
    }
    return completed ? Flow::kOnward : execute(statement.otherwise, *make<Scope>(&scope), out);
  }

  Value evaluate(const Expression& node, Scope& scope) {
    position_ = node.offset;
    descend();
    switch (node.kind) {
      case Expression::kConstant:
        return node.value;
      case Expression::kVariable:
        return look_up(node.value, scope);
      case Expression::kList:
      case Expression::kTuple:
      case Expression::kDict:
      case Expression::kSlice:
        return combine(node, scope);
      case Expression::kConditional:
        return evaluate(*node.operands[operand(node, 1, scope).truth() ? 0 : 2], scope);
      case Expression::kCall:
      case Expression::kBuiltin:
        return invoke(node, scope);
      case Expression::kCapture:
        return capture(node.body, *make<Scope>(&scope));
      case Expression::kMacro:
        return make_macro(node, scope);
      default:
        return apply(node, operand(node, 0, scope), scope);
    }
  }

  // Leaves the position at `node`, whose own work comes next.
  Value operand(const Expression& node, size_t index, Scope& scope) {
    Value value = evaluate(*node.operands[index], scope);
    position_ = node.offset;
    return value;
  }

  // The rest of an operator, given its first operand.
  [[gnu::noinline]] Value apply(const Expression& node, Value left, Scope& scope) {
    switch (node.kind) {
      case Expression::kAttribute:
        return get_attribute(left, node.value);
      case Expression::kNegative:
        return negate(left);
      case Expression::kPositive:
        return unary_plus(left);
      case Expression::kNot:
        return !left.truth();
      case Expression::kAnd:
      case Expression::kOr:
        return left.truth() == (node.kind == Expression::kAnd) ? operand(node, 1, scope) : left;
      case Expression::kComparison:
        for (size_t i = 0; i < node.operators.size(); ++i) {
          Value right = operand(node, i + 1, scope);
          if (!node.operators[i](left, right).truth()) return false;
          left = std::move(right);
        }
        return true;
      default:
        return node.operators[0](left, operand(node, 1, scope));
    }
  }

  [[gnu::noinline]] Value combine(const Expression& node, Scope& scope) {
    Items items;
    items.reserve(node.operands.size());
    for (size_t i = 0; i < node.operands.size(); ++i) items.push_back(operand(node, i, scope));
    if (node.kind == Expression::kSlice) return get_slice(items[0], items[1], items[2], items[3]);
    if (node.kind != Expression::kDict)
      return {std::move(items), node.kind == Expression::kList ? Kind::kList : Kind::kTuple};
    Dict dict;
    for (size_t i = 0; i < items.size(); i += 2) dict.set(items[i], items[i + 1]);
    return dict;
  }

  [[gnu::noinline]] Value look_up(const Value& name, const Scope& innermost) {
    for (const Scope* scope = &innermost; scope; scope = scope->parent) {
      if (const Value* value = scope->variables.find(name)) return *value;
    }
    if (name.bytes() != "namespace") return find_global(name);
    return make_function(0, [this](Arguments& arguments) {
      const Dict initial = construct_dict(arguments);
      const auto space = namespaces_.emplace_back(make<Namespace>());
      for (const auto& [key, value] : initial.entries()) space->set(key, value);
      return Value(space, 0);
    });
  }

  [[gnu::noinline]] Value invoke(const Expression& node, Scope& scope) {
    const Value first = operand(node, 0, scope);
    Arguments arguments;
    for (const Argument& argument : node.arguments)
      pass(argument, evaluate(*argument.value, scope), arguments);
    position_ = node.offset;
    if (node.kind == Expression::kCall) return call(first, std::move(arguments));
    if (!node.builtin) fail("no filter or test is named '{}'", node.value.bytes());
    return (*node.builtin)(first, std::move(arguments));
  }

  [[gnu::noinline]] static void pass(const Argument& argument, const Value& value, Arguments& arguments) {
    if (argument.kind == Argument::kPositional) return arguments.add(value);
    if (argument.kind == Argument::kNamed) return arguments.add(argument.name, value);
    if (argument.kind == Argument::kUnpacked) {
      for (const Value& item : collect(value)) arguments.add(item);
    } else {
      for (const auto& [name, item] : value.dict().entries()) arguments.add(name, item);
    }
  }

  [[gnu::noinline]] Value capture(const Block& body, Scope& scope) {
    Text printed;
    execute(body, scope, printed);
    return printed;
  }

  [[gnu::noinline]] Value make_macro(const Expression& macro, Scope& scope) {
    return make_function(0, [this, &macro, home = scope.weak_from_this()](Arguments& arguments) {
      if (home.expired()) fail("a macro is called after the block that defined it has ended");
      const auto inner = make<Scope>(home.lock().get());
      receive(macro, arguments, *inner);
      return capture(macro.body, *inner);
    });
  }

  [[gnu::noinline]] void receive(const Expression& macro, Arguments& arguments, Scope& scope) {
    Vector<const Argument*> defaulted;
    for (const Argument& parameter : macro.arguments) {
      const std::optional<Value> given = arguments.take_optional(parameter.name.bytes());
      scope.variables.set(parameter.name, given.value_or(Value::missing(parameter.name)));
      if (!given && parameter.value) defaulted.push_back(&parameter);
    }
    if (macro.mentions[kCaller]) {
      const Value name = kImplicitNames[kCaller];
      scope.variables.set(name, arguments.take_named(name.bytes()).value_or(Value::missing(name)));
    }
    if (macro.mentions[kVarargs])
      scope.variables.set(kImplicitNames[kVarargs], {arguments.take_all_positional(), Kind::kTuple});
    if (macro.mentions[kKwargs]) scope.variables.set(kImplicitNames[kKwargs], arguments.take_all_named());
    arguments.finish();
    for (const Argument* parameter : defaulted)
      scope.variables.set(parameter->name, evaluate(*parameter->value, scope));
  }

  size_t& position_;
  const Value loop_name_ = "loop";
  Vector<std::shared_ptr<Namespace>> namespaces_;
};

}  // namespace

Text interpret(const Program& program, Dict variables, size_t& position) {
  return Interpreter(position).run(program.body, std::move(variables));
}

}  // namespace rushlight::jinja
