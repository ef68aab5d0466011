#include <algorithm>
#include <array>

#include "base/error.h"
#include "text/template/expression_parser.h"

namespace rushlight::jinja {
namespace {

class Parser : ExpressionParser {
 public:
  Parser(Program& program, size_t& position) : ExpressionParser(program, position) {}

  void run() {
    program_.body = block({});
    refuse_unknowns(0);
  }

 private:
  using Words = std::initializer_list<std::string_view>;

  Statement* statement(Statement::Kind kind, const Expression* value = nullptr,
                       const Expression* target = nullptr) {
    return &program_.statements.emplace_back(Statement{.kind = kind, .target = target, .value = value});
  }

  void end_tag() { expect(Lexeme::kTagEnd, "the end of the tag"); }

  void refuse_unknowns(size_t first) {
    if (unguarded_unknowns_.size() == first) return;
    position_ = unguarded_unknowns_[first]->offset;
    fail("no filter or test is named '{}'", unguarded_unknowns_[first]->value.bytes());
  }

  // Reads statements, and stops at the first word of a tag that starts with one of `endings`.
  Block block(Words endings) {
    descend();
    Block statements;
    while (current().kind != Lexeme::kEnd) {
      const Lexeme& first = advance();
      if (first.kind == Lexeme::kText) {
        statements.push_back(statement(Statement::kPrint, constant(first, first.value)));
      } else if (first.kind == Lexeme::kPrintBegin) {
        statements.push_back(statement(Statement::kPrint, elements()));
        expect(Lexeme::kPrintEnd, "'}}'");
      } else if (std::ranges::any_of(endings, [&](std::string_view word) { return sees(word); })) {
        return statements;
      } else {
        statements.push_back(tag(endings));
        end_tag();
      }
    }
    if (endings.size() > 0) fail_expected_tag(endings);
    return statements;
  }

  [[noreturn]] void fail_expected_tag(Words endings) const {
    fail_expected(endings.size() > 0 ? fmt::format("a known tag or '{}'", *endings.begin()) : "a known tag");
  }

  // The rest of an opening tag, and the block after it.
  Block body(Words endings) {
    accept(":");
    end_tag();
    return block(endings);
  }

  // A body with variables of its own, which no condition outside it guards.
  Block scope(Words endings, bool in_loop) {
    const size_t unknowns = unguarded_unknowns_.size();
    const bool was_in_loop = std::exchange(in_loop_, in_loop);
    Block statements = body(endings);
    in_loop_ = was_in_loop;
    refuse_unknowns(unknowns);
    return statements;
  }

  Block closed_scope(std::string_view ending, bool in_loop = false) {
    Block statements = scope({ending}, in_loop);
    advance();
    return statements;
  }

  const Statement* tag(Words endings) {
    if (accept("if")) return if_tag();
    if (accept("for")) return for_tag();
    if (accept("set")) return set_tag();
    if (accept("macro")) return macro_tag();
    if (accept("call")) return call_tag();
    if (accept("filter")) return statement(Statement::kPrint, capture("endfilter", true));
    if (accept("generation")) return statement(Statement::kPrint, capture("endgeneration", false));
    if (accept("with")) return with_tag();
    if (!sees("break") && !sees("continue")) fail_expected_tag(endings);
    const std::string_view word = advance().spelling;
    if (!in_loop_) fail("'{}' is outside a loop", word);
    return statement(word == "break" ? Statement::kBreak : Statement::kContinue);
  }

  const Statement* if_tag() {
    descend();
    const size_t unknowns = unguarded_unknowns_.size();
    Statement* branch = statement(Statement::kIf, elements(&Parser::disjunction));
    branch->body = body({"endif", "elif", "else"});
    if (accept("elif")) {
      branch->otherwise = {if_tag()};
    } else {
      if (accept("else")) branch->otherwise = body({"endif"});
      advance();
    }
    unguarded_unknowns_.resize(unknowns);
    return branch;
  }

  const Statement* for_tag() {
    Statement* loop = statement(Statement::kFor);
    loop->target = elements(&Parser::target);
    expect("in");
    loop->value = elements(&Parser::disjunction);
    if (accept("if")) loop->condition = expression();
    loop->recursive = accept("recursive");
    loop->body = scope({"endfor", "else"}, true);
    if (advance().spelling == "else") loop->otherwise = closed_scope("endfor", in_loop_ && !loop->recursive);
    return loop;
  }

  const Statement* set_tag() {
    const Expression* assigned = elements(&Parser::target);
    return statement(Statement::kSet, accept("=") ? elements() : capture("endset", accept("|")), assigned);
  }

  const Statement* with_tag() {
    Expression* targets = node(Expression::kTuple, current());
    Expression* values = node(Expression::kTuple, current());
    while (current().kind != Lexeme::kTagEnd) {
      if (!targets->operands.empty()) expect(",");
      targets->operands.push_back(elements(&Parser::target));
      expect("=");
      values->operands.push_back(expression());
    }
    Statement* with = statement(Statement::kWith, values, targets);
    with->body = closed_scope("endwith", in_loop_);
    return with;
  }

  // What a body prints, passed through the filters that its opening tag names.
  const Expression* capture(std::string_view ending, bool filtered) {
    Expression* printed = node(Expression::kCapture, current());
    const Expression* result = printed;
    for (bool more = filtered; more; more = accept("|")) result = filter(result);
    printed->body = closed_scope(ending);
    return result;
  }

  const Statement* macro_tag() {
    Expression* name = node(Expression::kVariable, current());
    name->value = expect(Lexeme::kName, "the macro's name").value;
    Expression* macro = node(Expression::kMacro, current());
    macro->arguments = parameters();
    read_macro_body(*macro, "endmacro");
    return statement(Statement::kSet, macro, name);
  }

  const Statement* call_tag() {
    Expression* caller = node(Expression::kMacro, current());
    if (sees("(")) caller->arguments = parameters();
    Expression* call = expression();
    if (call->kind != Expression::kCall) fail("expected a call in this 'call' tag");
    call->arguments.push_back({Argument::kNamed, kImplicitNames[kCaller], caller});
    read_macro_body(*caller, "endcall");
    return statement(Statement::kPrint, call);
  }

  std::vector<Argument> parameters() {
    std::vector<Argument> list;
    for (expect("("); !accept(")");) {
      if (!list.empty()) expect(",");
      Argument parameter{Argument::kNamed, expect(Lexeme::kName, "a parameter's name").value};
      if (accept("=")) parameter.value = expression();
      if (!parameter.value && !list.empty() && list.back().value) fail_expected("a default value");
      list.push_back(std::move(parameter));
    }
    return list;
  }

  void read_macro_body(Expression& macro, std::string_view ending) {
    const auto counts_before = std::to_array(mention_counts_);
    macro.body = closed_scope(ending);
    for (const Implicit implicit : {kCaller, kVarargs, kKwargs}) {
      const auto hides = [&](const Argument& parameter) {
        return parameter.name.bytes() == kImplicitNames[implicit];
      };
      macro.mentions[implicit] =
          mention_counts_[implicit] > counts_before[implicit] && std::ranges::none_of(macro.arguments, hides);
    }
  }

  bool in_loop_ = false;
};

}  // namespace

void parse(Program& program, size_t& position) { Parser(program, position).run(); }

}  // namespace rushlight::jinja
