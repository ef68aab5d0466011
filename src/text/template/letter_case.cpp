// The string methods that change or test the case of letters.

#include <utf8proc.h>

#include "text/template/builtins.h"

namespace rushlight::jinja {
namespace {

enum class Case { kLower, kUpper, kTitle };

bool is_lower(char32_t code) { return utf8proc_category(code) == UTF8PROC_CATEGORY_LL; }
bool is_upper(char32_t code) { return utf8proc_category(code) == UTF8PROC_CATEGORY_LU; }
bool is_cased(char32_t code) {
  return is_lower(code) || is_upper(code) || utf8proc_category(code) == UTF8PROC_CATEGORY_LT;
}

bool ends_word(std::string_view bytes, Character character) {
  return character.begin > 0 && is_cased(character_before(bytes, character.begin).code) &&
         (character.end == bytes.size() || !is_cased(character_at(bytes, character.end).code));
}

std::string in_case(std::string_view bytes, Character character, Case wanted) {
  const char32_t code = character.code;
  if (wanted == Case::kLower) {
    if (code == U'İ') return "i\u0307";
    return code == U'Σ' && ends_word(bytes, character) ? "ς" : encode(utf8proc_tolower(code));
  }
  // A letter with no single capital, such as ß or a ligature, is spelt out by its case folding.
  utf8proc_int32_t letters[4] = {};
  const auto count =
      is_upper(code) ? 1 : utf8proc_decompose_char(code, letters, 4, UTF8PROC_CASEFOLD, nullptr);
  if (count <= 1) return encode(wanted == Case::kUpper ? utf8proc_toupper(code) : utf8proc_totitle(code));
  std::string spelt;
  for (int i = 0; i < count; ++i) {
    spelt += encode(i == 0 || wanted == Case::kUpper ? utf8proc_toupper(letters[i]) : letters[i]);
  }
  return spelt;
}

// `choose(previous)` picks each character's case from the one before it, which the first lacks.
template <class Choose>
Value change_case(const Text& text, Choose choose) {
  Text out;
  std::optional<char32_t> previous;
  rewrite(out, text, [&](Character character) {
    std::string changed = in_case(text.bytes(), character, choose(std::exchange(previous, character.code)));
    if (changed == text.bytes().substr(character.begin, character.end - character.begin)) changed.clear();
    return changed;
  });
  return out;
}

Value lower(const Value& self, Arguments&) {
  return change_case(self.text(), [](auto) { return Case::kLower; });
}

Value upper(const Value& self, Arguments&) {
  return change_case(self.text(), [](auto) { return Case::kUpper; });
}

Value capitalize(const Value& self, Arguments&) {
  return change_case(self.text(), [](auto previous) { return previous ? Case::kLower : Case::kTitle; });
}

Value title(const Value& self, Arguments&) {
  return change_case(self.text(), [](auto previous) {
    return previous && is_cased(*previous) ? Case::kLower : Case::kTitle;
  });
}

template <bool (*kHasCase)(char32_t)>
Value has_only(const Value& self, Arguments&) {
  bool found = false;
  for (size_t at = 0; at < self.text().size();) {
    const Character character = character_at(self.bytes(), at);
    if (is_cased(character.code) && !kHasCase(character.code)) return false;
    found |= is_cased(character.code);
    at = character.end;
  }
  return found;
}

constexpr Builtin kMethods[] = {
    {"capitalize", capitalize},
    {"islower", has_only<is_lower>},
    {"isupper", has_only<is_upper>},
    {"lower", lower},
    {"title", title},
    {"upper", upper},
};

}  // namespace

const Builtin* find_case_method(std::string_view name) { return find_builtin(kMethods, name); }

Value title_words(const Text& text) {
  return change_case(text, [](std::optional<char32_t> previous) {
    const bool starts_word = !previous || is_space(*previous) ||
                             std::u32string_view(U"-({[<").find(*previous) != std::u32string_view::npos;
    return starts_word ? Case::kUpper : Case::kLower;
  });
}

}  // namespace rushlight::jinja
