#include "text/tokenizer/normalizer.h"

#include <utf8proc.h>

#include <optional>

#include "base/error.h"
#include "text/tokenizer/byte_spelling.h"
#include "text/tokenizer/character_map.h"
#include "text/tokenizer/normal_forms.h"
#include "text/tokenizer/pattern.h"
#include "text/tokenizer/steps.h"
#include "text/tokenizer/unicode_age.h"

namespace rushlight::tokenization {
namespace {

// What a character becomes. Nothing means that it stays.
using Change = std::optional<std::string>;
constexpr std::nullopt_t kSame = std::nullopt;

template <Change (*change)(char32_t)>
Text each_character(TextView text) {
  return map_characters(text, [](char32_t code) { return change(code); });
}

inline Change lower_case(char32_t code) {
  if (code < 0x80) return code >= 'A' && code <= 'Z' ? Change(std::in_place, 1, code | 0x20) : kSame;
  if (code == U'İ') return "i\u0307";  // The one letter whose lower case is two characters.
  const char32_t lower = utf8proc_tolower(code);
  return lower == code ? kSame : Change(to_utf8(lower));
}

inline Change drop_marks(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  const bool is_mark = category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
  const bool was_mark = code == 0x1CF2 || code == 0x1CF3;
  return was_mark || (is_mark && !is_after_unicode_9(code)) ? Change("") : kSame;
}

inline Change drop_nonspacing_marks(char32_t code) {
  const bool is_mark = code >= 0x300 && utf8proc_category(code) == UTF8PROC_CATEGORY_MN;
  const bool was_mark = code == 0x1734;
  return was_mark || (is_mark && !is_after_unicode_8(code)) ? Change("") : kSame;
}

inline Change clean_for_bert(char32_t code) {
  if (code >= ' ' && code < 0x7F) return kSame;
  if (code == '\t' || code == '\n' || code == '\r') return " ";
  const utf8proc_category_t category = utf8proc_category(code);
  if (code == 0xFFFD || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CO) return "";
  if (category == UTF8PROC_CATEGORY_CF && !is_after_unicode_8(code)) return "";
  return is_space(code) ? Change(" ") : kSame;
}

inline Change isolate_ideographs(char32_t code) {
  constexpr std::pair<char32_t, char32_t> kBlocks[] = {
      {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},  {0x20000, 0x2A6DF},
      {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}};
  for (const auto& [first, last] : kBlocks) {
    if (code < first) break;
    if (code <= last) return ' ' + to_utf8(code) + ' ';
  }
  return kSame;
}

inline Change clean_for_nmt(char32_t code) {
  constexpr std::u32string_view kSpaces =
      U"\t\n\f\r\u1680\u200B\u200C\u200D\u200E\u200F\u2028\u2029▁\uFEFF\uFFFD";
  if (kSpaces.find(code) != std::u32string_view::npos) return " ";
  return (code > 0 && code < ' ') || code == 0x7F || code == 0x8F || code == 0x9F ? Change("") : kSame;
}

Rewrite strip(bool left, bool right) {
  return [=](TextView text) {
    const size_t begin = left ? leading_space(text.bytes) : 0;
    std::string_view kept = text.bytes.substr(begin);
    if (right) kept.remove_suffix(trailing_space(kept));
    Rewriter rewriter(text.slice(begin, text.bytes.size()));
    rewriter.keep(kept);
    return rewriter.finish();
  };
}

void add_bert_rewrites(const json::object& settings, std::vector<Rewrite>& rewrites) {
  const bool lower = get_or(settings, "lowercase", true);
  if (get_or(settings, "clean_text", true)) rewrites.emplace_back(each_character<clean_for_bert>);
  if (get_or(settings, "handle_chinese_chars", true))
    rewrites.emplace_back(each_character<isolate_ideographs>);
  if (get_or(settings, "strip_accents", lower)) {
    rewrites.emplace_back(NormalForm{});
    rewrites.emplace_back(each_character<drop_nonspacing_marks>);
  }
  if (lower) rewrites.emplace_back(each_character<lower_case>);
}

Rewrite make_rewrite(const Step& step) {
  const auto& [type, settings] = step;
  if (type == "NFC" || type == "NFD" || type == "NFKC" || type == "NFKD") {
    return NormalForm{.composed = type.ends_with('C'), .compatibility = type[2] == 'K'};
  }
  if (type == "Lowercase") return each_character<lower_case>;
  if (type == "StripAccents") return each_character<drop_marks>;
  if (type == "Nmt") return each_character<clean_for_nmt>;
  if (type == "ByteLevel") return [](TextView text) { return spell_bytes(text); };
  if (type == "Strip") return strip(get<bool>(settings, "strip_left"), get<bool>(settings, "strip_right"));
  if (type == "Precompiled") return CharacterMap(require(settings, "precompiled_charsmap"));
  if (type == "Prepend") return std::bind_front(prepend, short_text(settings, "prepend"));
  if (type == "Replace") {
    return [pattern = Pattern::from_settings(settings), content = short_text(settings, "content")](
               TextView text) { return pattern.replace(text, content); };
  }
  fail("the normalizer {} is not supported", type);
}

}  // namespace

Normalizer::Normalizer(const json::object& description) {
  for (const Step& step : steps_of(description, "normalizer", "normalizers")) {
    if (step.type == "BertNormalizer") {
      add_bert_rewrites(step.settings, rewrites_);
    } else {
      rewrites_.push_back(make_rewrite(step));
    }
  }
}

TextView Normalizer::apply(TextView text, Text& storage) const {
  const size_t size = text.bytes.size();
  for (const Rewrite& rewrite : rewrites_) {
    if (text.bytes.empty()) break;
    storage = rewrite(text);
    text = storage.view();
    limit_growth(size, text.bytes.size());
  }
  return text;
}

}  // namespace rushlight::tokenization
