#include "text/template/lexer.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "text/template/numbers.h"

namespace rushlight::jinja {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool is_decimal(char letter) { return letter >= '0' && letter <= '9'; }

class Lexer {
 public:
  Lexer(std::string_view source, size_t& position) : source_(source), at_(position) {}

  std::vector<Lexeme> run() && {
    while (at_ < source_.size()) {
      size_t opening = source_.find('{', at_);
      while (opening != kNowhere && !is_among(opening + 1, "{%#")) opening = source_.find('{', opening + 1);
      read_text(std::min(opening, source_.size()));
      if (opening != kNowhere) read_tag();
    }
    add(Lexeme::kEnd, at_);
    return std::move(lexemes_);
  }

 private:
  char peek(size_t at) const { return at < source_.size() ? source_[at] : '\0'; }
  bool is_among(size_t at, std::string_view letters) const { return letters.find(peek(at)) != kNowhere; }
  size_t after_opening(size_t opening) const { return opening + 2 + is_among(opening + 2, "-+"); }

  void add(Lexeme::Kind kind, size_t begin, Value value = {}) {
    lexemes_.push_back({kind, source_.substr(begin, at_ - begin), std::move(value)});
  }

  // Reads up to the tag that opens at `opening`, or to the end of the source.
  void read_text(size_t opening) {
    const size_t begin = std::exchange(at_, opening);
    std::string_view text = source_.substr(begin, opening - begin);
    if (peek(opening + 2) == '-') {
      text = text.substr(0, trailing_space(text));
    } else if (is_among(opening + 1, "%#") && peek(opening + 2) != '+') {
      const size_t line = text.rfind('\n') + 1;
      const bool starts_line = line > 0 || begin == 0 || source_[begin - 1] == '\n';
      if (starts_line && skip_space(text, line) == text.size()) text = text.substr(0, line);
    }
    if (!text.empty()) add(Lexeme::kText, begin, Text(text));
  }

  // If `closing` stands at `at`, perhaps after a sign, the offset past it and the space that it trims.
  size_t after_closing(size_t at, std::string_view closing) const {
    const bool is_print = closing == "}}";
    const char sign = is_among(at, is_print ? "-" : "-+") ? source_[at++] : '\0';
    if (!source_.substr(at).starts_with(closing)) return kNowhere;
    at += closing.size();
    if (sign == '-') return skip_space(source_, at);
    return at + (!sign && !is_print && peek(at) == '\n');
  }

  // If the tag at `opening` holds only `word`, the offset of its closing.
  size_t closing_of(size_t opening, std::string_view word) const {
    const size_t begin = skip_space(source_, after_opening(opening));
    if (!source_.substr(begin).starts_with(word)) return kNowhere;
    const size_t closing = skip_space(source_, begin + word.size());
    return after_closing(closing, "%}") == kNowhere ? kNowhere : closing;
  }

  void read_tag() {
    if (peek(at_ + 1) == '#') return skip_comment();
    if (peek(at_ + 1) == '{') return read_code(Lexeme::kPrintBegin, "}}", Lexeme::kPrintEnd);
    if (const size_t closing = closing_of(at_, "raw"); closing != kNowhere && peek(closing) != '+')
      return read_raw(closing);
    read_code(Lexeme::kTagBegin, "%}", Lexeme::kTagEnd);
  }

  void skip_comment() {
    const size_t begin = after_opening(at_);
    const size_t closing = source_.find("#}", begin);
    if (closing == kNowhere) fail("this comment is never closed");
    at_ = after_closing(closing - (closing > begin && is_among(closing - 1, "-+")), "#}");
  }

  void read_raw(size_t closing) {
    size_t opening = source_.find("{%", closing);
    while (opening != kNowhere && closing_of(opening, "endraw") == kNowhere)
      opening = source_.find("{%", opening + 1);
    if (opening == kNowhere) fail("this 'raw' has no 'endraw'");
    at_ = peek(closing) == '%' ? closing + 2 : after_closing(closing, "%}");  // Jinja keeps this line ending.
    read_text(opening);
    at_ = after_closing(closing_of(opening, "endraw"), "%}");
  }

  void read_code(Lexeme::Kind first, std::string_view closing, Lexeme::Kind last) {
    const size_t opening = std::exchange(at_, after_opening(at_));
    add(first, opening);
    for (int open_braces = 0; (at_ = skip_space(source_, at_)) < source_.size();) {
      if (const size_t after = after_closing(at_, closing); open_braces <= 0 && after != kNowhere) {
        lexemes_.push_back({last, source_.substr(at_, closing.size() + is_among(at_, "-+"))});
        at_ = after;
        return;
      }
      open_braces += (peek(at_) == '{') - (peek(at_) == '}');
      read_lexeme();
    }
    at_ = opening;
    fail("this tag has no closing '{}'", closing);
  }

  void read_lexeme() {
    if (is_decimal(peek(at_))) return read_number();
    if (is_among(at_, "'\"")) return read_string();
    const size_t begin = at_;
    while (at_ < source_.size()) {
      const Character character = character_at(source_, at_);
      if (character.code != '_' && !is_alphanumeric(character.code)) break;
      at_ = character.end;
    }
    if (at_ > begin) return add(Lexeme::kName, begin, Text(source_.substr(begin, at_ - begin)));
    if (!is_among(at_, "+-*/%~[](){}=<>!.:|,"))
      fail("unexpected character '{}'", encode(character_at(source_, at_).code));
    const bool doubled = is_among(at_, "*/") && peek(at_ + 1) == peek(at_);
    at_ += doubled || (is_among(at_, "=<>!") && peek(at_ + 1) == '=') ? 2 : 1;
    add(Lexeme::kSymbol, begin);
  }

  size_t after_digits(size_t at, std::string_view digits = "0123456789_") const {
    return std::min(source_.find_first_not_of(digits, at), source_.size());
  }

  void read_number() {
    const bool has_base = peek(at_) == '0' && is_among(at_ + 1, "xXoObB");
    const size_t integer_end =
        has_base ? after_digits(at_ + 2, "0123456789abcdefABCDEF_") : after_digits(at_);
    size_t end = integer_end;
    if (!has_base && source_[at_ - 1] != '.') {  // `rows.0.1` holds two indexes.
      if (peek(end) == '.' && is_decimal(peek(end + 1))) end = after_digits(end + 1);
      const size_t exponent = end + 1 + is_among(end + 1, "+-");
      if (is_among(end, "eE") && is_decimal(peek(exponent))) end = after_digits(exponent);
    }
    const std::string_view spelling = source_.substr(at_, end - at_);
    const std::optional<Value> number =
        end == integer_end ? parse_integer(spelling, 0) : parse_float(spelling);
    if (!number) fail("'{}' is not a number", spelling);
    add(Lexeme::kNumber, std::exchange(at_, end), *number);
  }

  void read_string() {
    const size_t begin = at_++;
    std::string bytes;
    while (at_ < source_.size() && source_[at_] != source_[begin]) {
      bytes += source_[at_] == '\\' ? read_escape() : std::string{source_[at_++]};
    }
    if (at_ == source_.size()) {
      at_ = begin;
      fail("this string is never closed");
    }
    ++at_;
    add(Lexeme::kString, begin, Text(bytes));
  }

  std::string read_escape() {
    constexpr std::string_view kLetters = "\\'\"abfnrtv";
    constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
    const char letter = peek(++at_);
    if (is_among(at_, "01234567")) return read_code_point(8, 1, 3);
    if (letter == 'N') fail("characters cannot be named with \\N; use \\u");
    if (!is_among(at_, kLetters) && !is_among(at_, "\nxuU")) return "\\";
    ++at_;
    if (letter == '\n') return "";
    if (const size_t known = kLetters.find(letter); known != kNowhere) return {kMeanings[known]};
    const size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
    return read_code_point(16, digits, digits);
  }

  std::string read_code_point(int base, size_t fewest_digits, size_t most_digits) {
    const std::string_view digits = source_.substr(at_, most_digits);
    std::uint32_t code = 0;
    const size_t read =
        std::from_chars(digits.data(), digits.data() + digits.size(), code, base).ptr - digits.data();
    if (read < fewest_digits) fail("expected {} digits in this escape, found {}", fewest_digits, read);
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) fail("U+{:04X} is not a character", code);
    at_ += read;
    return encode(code);
  }

  std::string_view source_;
  size_t& at_;
  std::vector<Lexeme> lexemes_;
};

}  // namespace

std::string normalize_source(std::string_view source) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (source.starts_with(kByteOrderMark)) source.remove_prefix(kByteOrderMark.size());
  std::string normal;
  for (size_t at = 0; at < source.size(); ++at) {
    if (!source.substr(at).starts_with("\r\n")) normal += source[at] == '\r' ? '\n' : source[at];
  }
  if (normal.ends_with('\n')) normal.pop_back();
  return normal;
}

std::vector<Lexeme> lex(std::string_view source, size_t& position) { return Lexer(source, position).run(); }

}  // namespace rushlight::jinja
