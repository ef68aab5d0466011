#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "text/marked_text.h"

namespace rushlight::jinja {

// Marked text that is charged to the budget as it grows. It is always well-formed UTF-8.
class Text {
 public:
  Text() = default;
  explicit Text(std::string_view bytes, bool from_caller = false) { append(bytes, from_caller); }
  Text(Text&& other) noexcept
      : marked_(std::move(other.marked_)), charged_(std::exchange(other.charged_, 0)) {}
  ~Text();

  std::string_view bytes() const { return marked_.bytes(); }
  size_t size() const { return marked_.bytes().size(); }
  bool from_caller(size_t begin, size_t end) const { return marked_.touches_caller(begin, end); }

  void append(std::string_view bytes, bool from_caller = false);
  void append(const Text& other) { append(other.marked_); }
  void append(const Text& other, size_t begin, size_t end) { append(other.marked_.slice(begin, end)); }
  void append_copies(const Text& other, size_t count);

  Text slice(size_t begin, size_t end) const;
  MarkedText release() && { return std::move(marked_); }

 private:
  void append(const MarkedText& other);

  MarkedText marked_;
  size_t charged_ = 0;
};

struct Character {
  char32_t code;
  size_t begin;
  size_t end;
};

Character character_at(std::string_view bytes, size_t begin);
Character character_before(std::string_view bytes, size_t end);
std::string encode(char32_t code);

size_t count_characters(std::string_view bytes);
// The offset of character number `count`, or the size if there are no more than that.
size_t character_offset(std::string_view bytes, size_t count);

// As std::string_view's find and rfind, but charged to the budget.
size_t find_first(std::string_view bytes, std::string_view wanted, size_t from = 0);
size_t find_last(std::string_view bytes, std::string_view wanted);

// Python's classes of characters.
bool is_space(char32_t code);
bool is_letter(char32_t code);
bool is_digit(char32_t code);
bool is_alphanumeric(char32_t code);
bool is_printable(char32_t code);

// The offset after the white space that starts at `from`; the offset of the white space that ends `bytes`.
size_t skip_space(std::string_view bytes, size_t from = 0);
size_t trailing_space(std::string_view bytes);

// Copies `text` to `out`. `replace(character)` gives the bytes that stand for a character and inherit
// its mark, or none to keep it.
template <class Replace>
void rewrite(Text& out, const Text& text, Replace replace) {
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    const Character character = character_at(text.bytes(), at);
    at = character.end;
    const std::string replacement = replace(character);
    if (replacement.empty()) continue;
    if (copied < character.begin) out.append(text, copied, character.begin);
    out.append(replacement, text.from_caller(character.begin, character.end));
    copied = at;
  }
  out.append(text, copied, text.size());
}

}  // namespace rushlight::jinja
