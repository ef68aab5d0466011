#include "text/grammar/regex_parser.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "base/error.h"

namespace rushlight::grammar {
namespace {

using Kind = Expression::Kind;

constexpr size_t kMaxBytes = 65'536;
constexpr int kMaxNesting = 100;
constexpr int kMaxCount = 100'000;
constexpr size_t kMaxSteps = 10'000'000;
constexpr size_t kCaseSteps = 10'000;  // For a pass over all the letters that have cases.

// A character class as each dialect reads it.
struct Class {
  CharacterSet ecma;
  CharacterSet python;

  static Class alike(const CharacterSet& set) { return {set, set}; }
  Class operator|(const Class& other) const { return {ecma | other.ecma, python | other.python}; }
  Class operator~() const { return {~ecma, ~python}; }
};

// For \d, \w and \s.
const Class& shorthand(char32_t letter) {
  const auto category = [](std::string_view name) { return *CharacterSet::category(name); };
  static const Class digit = {{{'0', '9'}}, category("Nd")};
  static const Class word = {{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}},
                             category("L") | category("N") | CharacterSet::of('_')};
  static const Class space = {category("Z") | CharacterSet{{'\t', '\r'}, {0xFEFF, 0xFEFF}},
                              category("Z") | CharacterSet{{'\t', '\r'}, {0x1C, 0x1F}, {0x85, 0x85}}};
  return letter == 'd' ? digit : letter == 'w' ? word : space;
}

bool is_among(char32_t character, std::u32string_view characters) {
  return characters.find(character) != std::u32string_view::npos;
}

class Parser {
 public:
  Parser(std::string_view pattern, Dialects dialects)
      : text_(code_points(pattern)), both_(dialects == Dialects::kBoth) {}

  ParsedRegex parse() && {
    result_.root = alternatives();
    if (at_ < text_.size()) refuse("a ) closes no group");
    return std::move(result_);
  }

 private:
  struct Flags {
    bool ignores_case = false;
    bool dot_is_all = false;
    bool verbose = false;
  };

  [[noreturn]] void refuse(std::string_view why) const { fail("{}, at character {}", why, at_); }
  bool sees(std::u32string_view next) const {
    return std::u32string_view(text_).substr(at_).starts_with(next);
  }
  bool sees_any(std::u32string_view next) const { return at_ < text_.size() && is_among(text_[at_], next); }
  bool take(std::u32string_view next) {
    if (!sees(next)) return false;
    at_ += next.size();
    return true;
  }
  char32_t next() {
    if (at_ == text_.size()) refuse("the pattern ends too soon");
    return text_[at_++];
  }
  std::string name_until(char32_t end) {
    std::string name;
    for (char32_t character = next(); character != end; character = next()) {
      name += character < 0x80 ? static_cast<char>(character) : '?';
    }
    return name;
  }

  // False at the end of the pattern.
  bool skip_comments() {
    while (flags_.verbose && sees_any(U" \t\n\r\f\v#")) {
      if (next() == '#') at_ = std::min(text_.find('\n', at_), text_.size());
    }
    return at_ < text_.size();
  }

  Expression alternatives() {
    Expression result{Kind::kAlternatives, {}};
    do {
      Expression& sequence = result.parts.emplace_back();
      while (skip_comments() && !sees_any(U"|)")) {
        if (std::optional<Expression> part = atom()) sequence.parts.push_back(repeated(std::move(*part)));
      }
    } while (take(U"|"));
    return result.parts.size() == 1 ? std::move(result.parts.front()) : std::move(result);
  }

  std::optional<int> count() {
    std::optional<int> value;
    while (sees_any(U"0123456789")) {
      value = value.value_or(0) * 10 + (next() - '0');
      if (*value > kMaxCount) refuse(fmt::format("a count is over the limit of {}", kMaxCount));
    }
    return value;
  }

  // A brace that begins no quantifier is an ordinary character.
  std::optional<std::pair<int, int>> quantifier() {
    if (take(U"*")) return {{0, Expression::kUnbounded}};
    if (take(U"+")) return {{1, Expression::kUnbounded}};
    if (take(U"?")) return {{0, 1}};
    const size_t start = at_;
    if (!take(U"{")) return std::nullopt;
    const std::optional<int> min = count();
    const std::optional<int> max = take(U",") ? count() : min;
    if ((min || max) && take(U"}")) {
      if (min && max && *min > *max) refuse("the counts are out of order");
      return {{min.value_or(0), max.value_or(Expression::kUnbounded)}};
    }
    at_ = start;
    return std::nullopt;
  }

  Expression repeated(Expression part) {
    skip_comments();
    const auto counts = quantifier();
    if (!counts) return part;
    if (sees(U"+")) refuse("a possessive quantifier cannot be enforced");
    take(U"?");  // A lazy quantifier matches the same texts.
    Expression repeat{.kind = Kind::kRepeat, .min = counts->first, .max = counts->second};
    repeat.parts.push_back(std::move(part));
    return repeat;
  }

  std::optional<Expression> atom() {
    if (quantifier()) refuse("a quantifier has nothing to repeat");
    if (take(U"(")) return group();
    if (take(U"^") || take(U"\\A")) return Expression{Kind::kBegin};
    if (take(U"\\z") || take(U"\\Z")) return Expression{Kind::kEnd};
    if (take(U"$")) {
      if (both_) return Expression{Kind::kEnd};
      const Expression newline = character(Class::alike(CharacterSet::of('\n')));
      return Expression{Kind::kSequence,
                        {{.kind = Kind::kRepeat, .parts = {newline}, .max = 1}, {Kind::kEnd}}};
    }
    if (take(U"[")) return character(brackets());
    if (take(U".")) {
      const Class line_ends = {{{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}, CharacterSet::of('\n')};
      return character(~(flags_.dot_is_all ? Class{} : line_ends));
    }
    if (const std::optional<Class> named = named_class()) return character(*named);
    if (sees(U"\\b") || sees(U"\\B")) refuse("a word boundary cannot be enforced");
    return character(cased(CharacterSet::of(literal())));
  }

  Expression character(const Class& members) {
    const CharacterSet set = both_ ? members.ecma & members.python : members.ecma | members.python;
    const auto [entry, is_new] = set_numbers_.try_emplace(set, result_.sets.size());
    if (is_new) result_.sets.push_back(set);
    spend_on(members);
    return {.kind = Kind::kCharacter, .set = entry->second};
  }

  void spend_on(const Class& members) { result_.spend(20 + 4 * members.python.ranges().size()); }

  Class cased(const CharacterSet& set) {
    if (!flags_.ignores_case) return Class::alike(set);
    const auto [entry, is_new] = cased_.try_emplace(set);
    if (is_new) {
      result_.spend(kCaseSteps);
      entry->second = {set.in_either_case(false), set.in_either_case(true)};
    }
    return entry->second;
  }

  // Nothing for a comment, or for flags that hold to the end of the enclosing group.
  std::optional<Expression> group() {
    const Flags outer = flags_;
    Expression result;
    if (sees(U"?<=") || sees(U"?<!")) refuse("a lookbehind cannot be enforced");
    if (take(U"?#")) {
      name_until(')');
      return std::nullopt;
    }
    if (take(U"?=")) {
      result.kind = Kind::kAhead;
    } else if (take(U"?!")) {
      result.kind = Kind::kNotAhead;
    } else if (take(U"?<") || take(U"?P<")) {
      name_until('>');
    } else if (take(U"?")) {
      read_flags();
      if (next() == ')') return std::nullopt;
    }
    if (++nesting_ > kMaxNesting) refuse(fmt::format("groups nest deeper than the limit of {}", kMaxNesting));
    both_ ^= result.kind == Kind::kNotAhead;
    result.parts.push_back(alternatives());
    both_ ^= result.kind == Kind::kNotAhead;
    if (!take(U")")) refuse("a group is not closed");
    --nesting_;
    flags_ = outer;
    return result;
  }

  void read_flags() {
    for (bool on = true; !sees_any(U":)");) {
      const char32_t flag = next();
      if (flag == '-') {
        on = false;
      } else if (flag == 'i') {
        flags_.ignores_case = on;
      } else if (flag == 's') {
        flags_.dot_is_all = on;
      } else if (flag == 'x') {
        flags_.verbose = on;
      } else if (flag != 'u' && (flag != 'm' || on)) {
        refuse("this kind of group or flag cannot be enforced");
      }
    }
  }

  Class brackets() {
    const bool negated = take(U"^");
    // A bracket that comes first is a member if a later one can close the class, as in Python.
    const size_t first = text_.find(']', at_ + 1) < text_.find('[', at_) ? at_ : std::u32string::npos;
    Class named;
    std::vector<CharacterRange> ranges;
    while (at_ == first || !take(U"]")) {
      if (sees(U"[:") && sees_posix_name()) {
        refuse("POSIX classes are not supported");
      }
      if (const std::optional<Class> members = named_class()) {
        named = named | *members;
        spend_on(named);
        continue;
      }
      const char32_t low = literal();
      const bool is_range = !sees(U"-]") && !sees_named_class(1) && take(U"-");
      ranges.push_back({low, is_range ? literal() : low});
      if (ranges.back().last < low) refuse("a range is out of order");
    }
    const Class members = named | cased(CharacterSet(std::move(ranges)));
    return negated ? ~members : members;
  }

  bool sees_posix_name() const {
    const size_t end = text_.find_first_not_of(U"^abcdefghijklmnopqrstuvwxyz", at_ + 2);
    return end > at_ + 2 && end < text_.size() && text_.compare(end, 2, U":]") == 0;
  }

  bool sees_named_class(size_t ahead) const {
    const size_t at = at_ + ahead;
    return at + 1 < text_.size() && text_[at] == '\\' && is_among(text_[at + 1], U"dDwWsSpP");
  }

  std::optional<Class> named_class() {
    if (!sees_named_class(0)) return std::nullopt;
    next();
    const char32_t letter = next();
    const char32_t lower = letter | 0x20;
    const Class members = lower == 'p' ? property() : shorthand(lower);
    return letter == lower ? members : ~members;
  }

  Class property() {
    const std::string name = take(U"{") ? name_until('}') : std::string(1, static_cast<char>(next() & 0x7F));
    const std::optional<CharacterSet> set = CharacterSet::category(name);
    if (!set) refuse(fmt::format("\\p{{{}}} is not a general category", name));
    return cased(*set);
  }

  char32_t hexadecimal(int digits) {
    const bool braced = take(U"{");
    char32_t value = 0;
    for (int read = 0; braced ? read == 0 || !take(U"}") : read < digits; ++read) {
      if (!sees_any(U"0123456789abcdefABCDEF")) refuse("an escape lacks a hexadecimal digit");
      const char32_t digit = next();
      value = value * 16 + (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
      if (value > kLastCharacter) refuse("an escape is past the last character");
    }
    return value;
  }

  char32_t literal() {
    if (!take(U"\\")) return next();
    const char32_t letter = next();
    if (const size_t at = std::u32string_view(U"abfnrtv").find(letter); at != std::u32string_view::npos) {
      return U"\a\b\f\n\r\t\v"[at];
    }
    if (letter == 'c') return next() % 32;
    if (letter == 'x') return hexadecimal(2);
    if (letter == 'U') return hexadecimal(8);
    if (letter == 'u') {
      const char32_t unit = hexadecimal(4);
      if (unit >> 10 != 0xD800 >> 10 || !(sees(U"\\ud") || sees(U"\\uD"))) return unit;
      take(U"\\u");
      return 0x10000 + ((unit & 0x3FF) << 10) + (hexadecimal(4) & 0x3FF);
    }
    if (letter == '0') {
      char32_t value = 0;
      for (int read = 0; read < 2 && sees_any(U"01234567"); ++read) value = value * 8 + (next() - '0');
      return value;
    }
    if (is_among(letter, U"123456789k")) refuse("a backreference cannot be enforced");
    if ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') {
      refuse(fmt::format("\\{} is not a known escape", static_cast<char>(letter)));
    }
    return letter;
  }

  std::u32string text_;
  size_t at_ = 0;
  bool both_;
  Flags flags_;
  int nesting_ = 0;
  ParsedRegex result_;
  std::map<CharacterSet, Class> cased_;
  std::map<CharacterSet, int> set_numbers_;
};

}  // namespace

void ParsedRegex::spend(size_t more) {
  steps += more;
  if (steps > kMaxSteps) fail("it is too complex: the limit is {} steps to compile", kMaxSteps);
}

ParsedRegex parse_regex(std::string_view pattern, Dialects dialects) {
  if (pattern.size() > kMaxBytes) fail("it has {} bytes, and the limit is {}", pattern.size(), kMaxBytes);
  return Parser(pattern, dialects).parse();
}

}  // namespace rushlight::grammar
