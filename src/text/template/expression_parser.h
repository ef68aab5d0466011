#pragma once

#include <initializer_list>

#include "text/template/lexer.h"
#include "text/template/syntax.h"

namespace rushlight::jinja {

// Recursive descent over what stands inside tags. The parser of statements builds on it.
class ExpressionParser {
 protected:
  ExpressionParser(Program& program, size_t& position);

  const Lexeme& current() const { return lexemes_[next_]; }
  const Lexeme& advance();
  bool sees(std::string_view word_or_symbol, size_t ahead = 0) const;
  bool accept(std::string_view word_or_symbol);
  void expect(std::string_view word_or_symbol);
  const Lexeme& expect(Lexeme::Kind kind, std::string_view description);
  [[noreturn]] void fail_expected(std::string_view description) const;

  Expression* node(Expression::Kind kind, const Lexeme& at,
                   std::initializer_list<const Expression*> operands = {});
  Expression* constant(const Lexeme& at, const Value& value);

  Expression* expression();
  // An expression in which `if` does not continue it.
  Expression* disjunction();
  // One element, or a tuple of several without parentheses.
  Expression* elements(Expression* (ExpressionParser::*element)() = &ExpressionParser::expression);
  // What can be assigned to: a name, a namespace's attribute, or a tuple of these.
  Expression* target();
  // Reads a filter's name and arguments.
  Expression* filter(const Expression* input);

  Program& program_;
  size_t& position_;
  // Jinja refuses an unknown filter or test when parsing, unless a condition guards it.
  std::vector<const Expression*> unguarded_unknowns_;
  size_t mention_counts_[std::size(kImplicitNames)] = {};

 private:
  size_t offset_of(const Lexeme& lexeme) const { return lexeme.spelling.data() - program_.source.data(); }

  Expression* conjunction();
  Expression* negation();
  Expression* comparison();
  Expression* arithmetic(int lowest_precedence = 0);
  Expression* signed_operand();
  Expression* primary();
  Expression* name();
  Expression* postfix(Expression* operand);
  Expression* subscript(const Expression* owner);
  Expression* call(const Expression* callee);
  Expression* test(const Expression* input);
  Expression* builtin(const Expression* input, const Builtin* (*find)(std::string_view));
  std::vector<Argument> arguments();

  std::vector<Lexeme> lexemes_;
  size_t next_ = 0;
};

}  // namespace rushlight::jinja
