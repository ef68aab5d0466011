#include "text/tokenizer/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <new>

#include "base/error.h"

namespace rushlight::tokenization {
namespace {

std::string error_text(int code) {
  PCRE2_UCHAR text[256] = {};
  pcre2_get_error_message(code, text, sizeof text);
  return reinterpret_cast<const char*>(text);
}

// The members of a class on which the dialects disagree: PCRE2's \s has U+180E, and its \w has no marks.
std::string_view class_members(char escape) {
  if (escape == 's' || escape == 'S') return R"(\t-\r\x{85}\p{Z})";
  if (escape == 'w' || escape == 'W') return R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc})";
  if (escape == 'h' || escape == 'H') return "0-9A-Fa-f";
  return "";
}

std::string to_pcre2_dialect(std::string_view expression) {
  std::string result;
  int depth = 0;  // Of brackets. Oniguruma nests classes, to mean their union.
  for (size_t at = 0; at < expression.size(); ++at) {
    const std::string_view rest = expression.substr(at);
    if (rest[0] == '\\' && rest.size() > 1) {
      const std::string_view members = class_members(expression[++at]);
      const bool negated = rest[1] < 'a';
      if (members.empty() || (negated && depth > 0)) {
        result += rest.substr(0, 2);
      } else if (depth > 0) {
        result += members;
      } else {  // Only outside a class does Oniguruma's \w take in Latin-1's superscripts and fractions.
        const std::string_view extra = (rest[1] | 0x20) == 'w' ? "²³¹¼½¾" : "";
        result += fmt::format("[{}{}{}]", negated ? "^" : "", members, extra);
      }
    } else if (depth > 0 && (rest.starts_with("&&") || rest.starts_with("[^") || rest.starts_with("[:"))) {
      fail("the pattern {} has \"{}\" inside a class, which is not supported", expression, rest.substr(0, 2));
    } else if (rest[0] == '[') {
      if (depth++ == 0) result += '[';
    } else if (rest[0] == ']' && depth > 0) {
      if (--depth == 0) result += ']';
    } else {
      result += rest[0];
    }
  }
  return result;
}

pcre2_match_data* thread_match_data() {
  thread_local const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (!data) throw std::bad_alloc();
  return data.get();
}

}  // namespace

Pattern Pattern::literal(std::string text) {
  Pattern pattern;
  pattern.source_ = std::move(text);
  return pattern;
}

Pattern Pattern::regex(std::string_view expression) {
  constexpr std::uint32_t kOptions = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
  const std::string translated = to_pcre2_dialect(expression);
  int error = 0;
  PCRE2_SIZE error_offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(),
                                   kOptions, &error, &error_offset, nullptr);
  if (!code) fail("the pattern {} is not valid: {}", expression, error_text(error));
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // Where that is forbidden, PCRE2 interprets.
  Pattern pattern;
  pattern.code_.reset(code, pcre2_code_free);
  pattern.source_ = expression;
  return pattern;
}

Pattern Pattern::from_settings(const json::object& settings) {
  const json::object& pattern = as_object(require(settings, "pattern"), "pattern");
  if (pattern.contains("Regex")) return regex(get<std::string>(pattern, "Regex"));
  return literal(get<std::string>(pattern, "String"));
}

bool Pattern::search(std::string_view text, size_t from, Match& match) const {
  if (!code_) {
    match.begin = text.find(source_, from);
    match.end = match.begin + source_.size();
    return match.begin != std::string_view::npos;
  }
  pcre2_match_data* data = thread_match_data();
  const int status = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                                 PCRE2_NO_UTF_CHECK, data, nullptr);
  if (status == PCRE2_ERROR_NOMATCH) return false;
  if (status < 0) fail("the pattern {} gave up on this text: {}", source_, error_text(status));
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data);
  match = {bounds[0], bounds[1]};
  return true;
}

Text Pattern::replace(TextView text, std::string_view replacement) const {
  Rewriter rewriter(text);
  size_t kept = 0;
  for_each_match(text.bytes, [&](size_t begin, size_t end) {
    rewriter.keep(text.bytes.substr(kept, begin - kept));
    rewriter.skip(end - begin);
    rewriter.write(replacement, 0);
    kept = end;
  });
  rewriter.keep(text.bytes.substr(kept));
  return rewriter.finish();
}

}  // namespace rushlight::tokenization
