#include "text/tokenizer/normal_forms.h"

#include <utf8proc.h>

#include <algorithm>
#include <optional>

#include "text/tokenizer/unicode_age.h"

// utf8proc normalizes whole strings, but cannot say where each character came from, and it orders a
// long run of marks in quadratic time. So it supplies only the facts about single characters.
namespace rushlight::tokenization {
namespace {

struct Character {
  utf8proc_int32_t code;
  int combining_class;
  size_t replaced;  // How many characters of the source it accounts for.
};

void decompose(std::string_view text, bool compatibility, std::vector<Character>& characters) {
  const auto options = utf8proc_option_t(UTF8PROC_DECOMPOSE | (compatibility ? UTF8PROC_COMPAT : 0));
  for_each_character(text, [&](std::string_view character) {
    if (is_after_unicode_9(code_point(character))) {
      characters.push_back({static_cast<utf8proc_int32_t>(code_point(character)), 0, 1});
      return;
    }
    utf8proc_int32_t parts[18];  // U+FDFA has the most.
    const auto count =
        utf8proc_decompose_char(code_point(character), parts, std::size(parts), options, nullptr);
    for (int part = 0; part < count; ++part) {
      characters.push_back({parts[part], utf8proc_get_property(parts[part])->combining_class, part == 0});
    }
  });
  const auto is_mark = [](const Character& character) { return character.combining_class != 0; };
  for (auto run = characters.begin(); run != characters.end();) {
    run = std::find_if(run, characters.end(), is_mark);
    const auto end = std::find_if_not(run, characters.end(), is_mark);
    if (end - run > 1) std::ranges::stable_sort(run, end, {}, &Character::combining_class);
    run = end;
  }
}

std::optional<utf8proc_int32_t> composite(utf8proc_int32_t first, utf8proc_int32_t second) {
  if (second == 0x11A7) return std::nullopt;  // A vowel, which utf8proc mistakes for a final consonant.
  if (first == 0x11935) return std::nullopt;  // The one pair that is newer than Unicode 9.
  utf8proc_int32_t pair[] = {first, second};
  const auto length =
      utf8proc_normalize_utf32(pair, 2, utf8proc_option_t(UTF8PROC_COMPOSE | UTF8PROC_STABLE));
  return length == 1 ? std::optional(pair[0]) : std::nullopt;
}

void compose(std::vector<Character>& characters) {
  size_t kept = 0;
  Character* starter = nullptr;
  for (const Character character : characters) {
    const bool reaches_starter =
        starter && (starter == &characters[kept - 1] ||
                    characters[kept - 1].combining_class < character.combining_class);
    if (const auto joined = reaches_starter ? composite(starter->code, character.code) : std::nullopt) {
      starter->code = *joined;
      starter->replaced += character.replaced;
      continue;
    }
    if (character.combining_class == 0) starter = &characters[kept];
    characters[kept++] = character;
  }
  characters.resize(kept);
}

// The first character from `at` on that is inert, or the first that is not.
size_t next_where(bool inert, std::string_view text, size_t at) {
  while (at < text.size()) {
    const std::string_view character = character_at(text, at);
    if (is_inert(code_point(character)) == inert) break;
    at += character.size();
  }
  return at;
}

}  // namespace

Text NormalForm::operator()(TextView text) const {
  Rewriter rewriter(text);
  std::vector<Character> characters;
  size_t done = 0;
  for (size_t begin = 0; (begin = next_where(false, text.bytes, done)) < text.bytes.size();) {
    const size_t end = next_where(true, text.bytes, begin);
    if (begin > done) begin -= character_before(text.bytes, begin).size();  // It may take an accent.
    rewriter.keep(text.bytes.substr(done, begin - done));
    characters.clear();
    decompose(text.bytes.substr(begin, end - begin), compatibility, characters);
    if (composed) compose(characters);
    for (const Character& character : characters) rewriter.write(to_utf8(character.code), character.replaced);
    done = end;
  }
  rewriter.keep(text.bytes.substr(done));
  return rewriter.finish();
}

}  // namespace rushlight::tokenization
