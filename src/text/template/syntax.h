#pragma once

#include <deque>
#include <string>
#include <vector>

#include "text/template/function.h"

namespace rushlight::jinja {

struct Expression;
struct Statement;

using Block = std::vector<const Statement*>;
using Operator = Value (*)(const Value& left, const Value& right);

struct Argument {
  enum Kind { kPositional, kNamed, kUnpacked, kUnpackedNamed };

  Kind kind;
  Value name;
  const Expression* value;  // Null for a macro's parameter that has no default.
};

// The variables that a macro receives only if its body mentions them.
enum Implicit { kCaller, kVarargs, kKwargs };
constexpr const char* kImplicitNames[] = {"caller", "varargs", "kwargs"};

struct Expression {
  enum Kind {
    kConstant,     // value
    kVariable,     // value is the name
    kList,         // operands
    kTuple,        // operands
    kDict,         // operands: key, value, key, value...
    kAttribute,    // operands[0].value
    kSlice,        // operands: owner, start, stop, step
    kBinary,       // operators[0](operands[0], operands[1])
    kComparison,   // operators[i] stands between operands[i] and operands[i + 1]
    kNegative,     // operands[0]
    kPositive,     // operands[0]
    kNot,          // operands[0]
    kAnd,          // operands[0] and operands[1]
    kOr,           // operands[0] or operands[1]
    kConditional,  // operands[0] if operands[1] else operands[2]
    kCall,         // operands[0](arguments)
    kBuiltin,      // builtin(operands[0], arguments); value is its name
    kCapture,      // what body prints
    kMacro,        // arguments are the parameters of body
  };

  Kind kind;
  size_t offset;  // In the source, for errors.
  Value value;
  std::vector<const Expression*> operands;
  std::vector<Operator> operators;
  std::vector<Argument> arguments;
  const Builtin* builtin = nullptr;
  Block body;
  bool mentions[std::size(kImplicitNames)] = {};
};

// Text, macros, and call, filter and set blocks all come down to these.
struct Statement {
  enum Kind {
    kPrint,  // value
    kSet,    // target = value
    kIf,     // value, body, otherwise
    kFor,    // target in value if condition, body, otherwise
    kWith,   // target = value within body
    kBreak,
    kContinue,
  };

  Kind kind;
  const Expression* target = nullptr;
  const Expression* value = nullptr;
  const Expression* condition = nullptr;
  bool recursive = false;
  Block body;
  Block otherwise;
};

// Nodes point at each other without owning, so that a deep tree is not destroyed by recursion.
struct Program {
  std::string source;
  std::deque<Expression> expressions;
  std::deque<Statement> statements;
  Block body;
};

// Fills in the rest of `program` from its source. After a failure, `position` is the offset of the cause.
void parse(Program& program, size_t& position);

}  // namespace rushlight::jinja
