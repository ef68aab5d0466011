#include "text/template/expression_parser.h"

#include <algorithm>

#include "base/error.h"
#include "text/template/builtins.h"
#include "text/template/operators.h"

namespace rushlight::jinja {
namespace {

struct Infix {
  std::string_view symbol;
  Operator apply;
  int precedence = 0;
};

// Unlike Python's, Jinja's `**` groups from the left and binds less tightly than a sign.
constexpr Infix kArithmetic[] = {
    {"+", add, 0},    {"-", subtract, 0},      {"~", concatenate, 1}, {"*", multiply, 2},
    {"/", divide, 2}, {"//", floor_divide, 2}, {"%", modulo, 2},      {"**", power, 3},
};

constexpr Infix kComparisons[] = {
    {"==", [](const Value& left, const Value& right) -> Value { return equal(left, right); }},
    {"!=", [](const Value& left, const Value& right) -> Value { return !equal(left, right); }},
    {"<", [](const Value& left, const Value& right) -> Value { return less(left, right); }},
    {"<=", [](const Value& left, const Value& right) -> Value { return less(left, right, true); }},
    {">", [](const Value& left, const Value& right) -> Value { return less(right, left); }},
    {">=", [](const Value& left, const Value& right) -> Value { return less(right, left, true); }},
    {"in", [](const Value& left, const Value& right) -> Value { return contains(right, left); }},
    {"not", [](const Value& left, const Value& right) -> Value { return !contains(right, left); }},
};

}  // namespace

ExpressionParser::ExpressionParser(Program& program, size_t& position)
    : program_(program), position_(position), lexemes_(lex(program.source, position)) {}

const Lexeme& ExpressionParser::advance() {
  position_ = offset_of(current());
  return lexemes_[current().kind == Lexeme::kEnd ? next_ : next_++];
}

bool ExpressionParser::sees(std::string_view word_or_symbol, size_t ahead) const {
  const Lexeme& lexeme = lexemes_[std::min(next_ + ahead, lexemes_.size() - 1)];
  return (lexeme.kind == Lexeme::kName || lexeme.kind == Lexeme::kSymbol) &&
         lexeme.spelling == word_or_symbol;
}

bool ExpressionParser::accept(std::string_view word_or_symbol) {
  const bool seen = sees(word_or_symbol);
  if (seen) advance();
  return seen;
}

void ExpressionParser::expect(std::string_view word_or_symbol) {
  if (!accept(word_or_symbol)) fail_expected(fmt::format("'{}'", word_or_symbol));
}

const Lexeme& ExpressionParser::expect(Lexeme::Kind kind, std::string_view description) {
  if (current().kind != kind) fail_expected(description);
  return advance();
}

void ExpressionParser::fail_expected(std::string_view description) const {
  position_ = offset_of(current());
  if (current().kind == Lexeme::kEnd) fail("expected {}, found the end of the template", description);
  fail("expected {}, found '{:.40}'", description, current().spelling);
}

Expression* ExpressionParser::node(Expression::Kind kind, const Lexeme& at,
                                   std::initializer_list<const Expression*> operands) {
  Expression& made = program_.expressions.emplace_back();
  made.kind = kind;
  made.offset = offset_of(at);
  made.operands = operands;
  return &made;
}

Expression* ExpressionParser::constant(const Lexeme& at, const Value& value) {
  Expression* made = node(Expression::kConstant, at);
  made->value = value;
  return made;
}

Expression* ExpressionParser::elements(Expression* (ExpressionParser::*element)()) {
  Expression* first = (this->*element)();
  if (!sees(",")) return first;
  Expression* tuple = node(Expression::kTuple, current(), {first});
  while (accept(",") && !sees(")") && current().kind != Lexeme::kPrintEnd &&
         current().kind != Lexeme::kTagEnd) {
    tuple->operands.push_back((this->*element)());
  }
  return tuple;
}

Expression* ExpressionParser::target() {
  descend();
  if (accept("(")) {
    Expression* inner = elements(&ExpressionParser::target);
    expect(")");
    return inner;
  }
  Expression* variable = name();
  if (variable->kind != Expression::kVariable) fail("a constant cannot be assigned to");
  if (!sees(".")) return variable;
  Expression* attribute = node(Expression::kAttribute, advance(), {variable});
  attribute->value = expect(Lexeme::kName, "a name").value;
  return attribute;
}

Expression* ExpressionParser::expression() {
  descend();
  const size_t unknowns = unguarded_unknowns_.size();
  Expression* result = disjunction();
  while (sees("if")) {
    result = node(Expression::kConditional, advance(), {result});
    result->operands.push_back(disjunction());
    result->operands.push_back(accept("else") ? expression() : constant(current(), {}));
    unguarded_unknowns_.resize(unknowns);
  }
  return result;
}

Expression* ExpressionParser::disjunction() {
  Expression* left = conjunction();
  while (sees("or")) {
    left = node(Expression::kOr, advance(), {left});
    left->operands.push_back(conjunction());
  }
  return left;
}

Expression* ExpressionParser::conjunction() {
  Expression* left = negation();
  while (sees("and")) {
    left = node(Expression::kAnd, advance(), {left});
    left->operands.push_back(negation());
  }
  return left;
}

Expression* ExpressionParser::negation() {
  descend();
  if (!sees("not")) return comparison();
  const Lexeme& at = advance();
  return node(Expression::kNot, at, {negation()});
}

Expression* ExpressionParser::comparison() {
  Expression* first = arithmetic();
  Expression* chain = nullptr;
  while (true) {
    const auto* infix =
        std::ranges::find_if(kComparisons, [&](const Infix& known) { return sees(known.symbol); });
    if (infix == std::end(kComparisons)) return chain ? chain : first;
    if (!chain) chain = node(Expression::kComparison, current(), {first});
    if (advance().spelling == "not") expect("in");
    chain->operators.push_back(infix->apply);
    chain->operands.push_back(arithmetic());
  }
}

Expression* ExpressionParser::arithmetic(int lowest_precedence) {
  Expression* left = signed_operand();
  while (sees("|") || sees("is") || sees("("))
    left = accept("|") ? filter(left) : accept("is") ? test(left) : call(left);
  while (true) {
    const auto* infix =
        std::ranges::find_if(kArithmetic, [&](const Infix& known) { return sees(known.symbol); });
    if (infix == std::end(kArithmetic) || infix->precedence < lowest_precedence) return left;
    left = node(Expression::kBinary, advance(), {left});
    left->operators = {infix->apply};
    left->operands.push_back(arithmetic(infix->precedence + 1));
  }
}

Expression* ExpressionParser::signed_operand() {
  descend();
  if (!sees("-") && !sees("+")) return postfix(primary());
  const Lexeme& sign = advance();
  return node(sign.spelling == "-" ? Expression::kNegative : Expression::kPositive, sign, {signed_operand()});
}

Expression* ExpressionParser::primary() {
  const Lexeme& first = current();
  if (first.kind == Lexeme::kName) return name();
  if (first.kind == Lexeme::kNumber) return constant(first, advance().value);
  if (first.kind == Lexeme::kString) {
    Text joined;
    while (current().kind == Lexeme::kString) joined.append(advance().value.text());
    return constant(first, std::move(joined));
  }
  if (accept("(")) {
    Expression* inner = sees(")") ? node(Expression::kTuple, first) : elements();
    expect(")");
    return inner;
  }
  if (!sees("[") && !sees("{")) fail_expected("an expression");
  const bool is_dict = advance().spelling == "{";
  const std::string_view closing = is_dict ? "}" : "]";
  Expression* container = node(is_dict ? Expression::kDict : Expression::kList, first);
  while (!sees(closing)) {
    container->operands.push_back(expression());
    if (is_dict) {
      expect(":");
      container->operands.push_back(expression());
    }
    if (!accept(",")) break;
  }
  expect(closing);
  return container;
}

Expression* ExpressionParser::name() {
  const Lexeme& word = expect(Lexeme::kName, "a name");
  if (word.spelling == "true" || word.spelling == "True") return constant(word, true);
  if (word.spelling == "false" || word.spelling == "False") return constant(word, false);
  if (word.spelling == "none" || word.spelling == "None") return constant(word, Value::none());
  for (const Implicit implicit : {kCaller, kVarargs, kKwargs})
    mention_counts_[implicit] += word.spelling == kImplicitNames[implicit];
  Expression* variable = node(Expression::kVariable, word);
  variable->value = word.value;
  return variable;
}

Expression* ExpressionParser::postfix(Expression* operand) {
  while (true) {
    if (sees("(")) {
      operand = call(operand);
    } else if (sees("[")) {
      operand = subscript(operand);
    } else if (!accept(".")) {
      return operand;
    } else if (current().kind == Lexeme::kNumber) {
      const Lexeme& index = advance();
      operand = node(Expression::kBinary, index, {operand, constant(index, index.value)});
      operand->operators = {get_item};
    } else {
      operand = node(Expression::kAttribute, current(), {operand});
      operand->value = expect(Lexeme::kName, "a name").value;
    }
  }
}

Expression* ExpressionParser::subscript(const Expression* owner) {
  const Lexeme& bracket = advance();
  const auto bound = [&] { return sees(":") || sees("]") ? constant(bracket, Value::none()) : expression(); };
  Expression* access = node(Expression::kBinary, bracket, {owner, sees(":") ? bound() : elements()});
  if (accept(":")) {
    access->kind = Expression::kSlice;
    access->operands.push_back(bound());
    access->operands.push_back(accept(":") ? bound() : constant(bracket, Value::none()));
  } else {
    access->operators = {get_item};
  }
  expect("]");
  return access;
}

Expression* ExpressionParser::call(const Expression* callee) {
  Expression* made = node(Expression::kCall, current(), {callee});
  made->offset = callee->offset;
  made->arguments = arguments();
  return made;
}

std::vector<Argument> ExpressionParser::arguments() {
  std::vector<Argument> list;
  expect("(");
  while (!sees(")")) {
    Argument argument{accept("*")    ? Argument::kUnpacked
                      : accept("**") ? Argument::kUnpackedNamed
                                     : Argument::kPositional};
    if (argument.kind == Argument::kPositional && current().kind == Lexeme::kName && sees("=", 1)) {
      argument = {Argument::kNamed, advance().value};
      advance();
    }
    if (argument.kind == Argument::kPositional && !list.empty() &&
        list.back().kind != Argument::kPositional) {
      fail_expected("a named argument");
    }
    argument.value = expression();
    list.push_back(std::move(argument));
    if (!accept(",")) break;
  }
  expect(")");
  return list;
}

Expression* ExpressionParser::builtin(const Expression* input, const Builtin* (*find)(std::string_view)) {
  Expression* made = node(Expression::kBuiltin, current(), {input});
  made->value = expect(Lexeme::kName, "the name of a filter or a test").value;
  made->builtin = find(made->value.bytes());
  if (!made->builtin) unguarded_unknowns_.push_back(made);
  if (sees("(")) made->arguments = arguments();
  return made;
}

Expression* ExpressionParser::filter(const Expression* input) { return builtin(input, find_filter); }

Expression* ExpressionParser::test(const Expression* input) {
  const Lexeme& first = current();
  const bool negated = accept("not");
  const bool has_parentheses = sees("(", 1);
  Expression* made = builtin(input, find_test);
  const Lexeme::Kind next = current().kind;
  const bool sees_operand = next == Lexeme::kString || next == Lexeme::kNumber || sees("[") || sees("{") ||
                            (next == Lexeme::kName && !sees("else") && !sees("or") && !sees("and"));
  if (!has_parentheses && sees_operand)
    made->arguments.push_back({Argument::kPositional, {}, postfix(primary())});
  return negated ? node(Expression::kNot, first, {made}) : made;
}

}  // namespace rushlight::jinja
