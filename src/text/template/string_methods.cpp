// Python's str methods. Positions that a template sees count characters; those used here count bytes.

#include <algorithm>

#include "base/error.h"
#include "text/template/builtins.h"
#include "text/template/format.h"
#include "text/template/operators.h"

namespace rushlight::jinja {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

enum Side { kLeft = 1, kRight = 2, kBoth = 3 };

template <Side kSide>
Value strip(const Value& self, Arguments& arguments) {
  const Value letters = arguments.take("chars", Value::none());
  const std::string_view bytes = self.bytes();
  const auto strips = [&](Character character) {
    return letters.is_none() ? is_space(character.code)
                             : find_first(letters.bytes(), encode(character.code)) != kNowhere;
  };
  if (!letters.is_none() && !letters.is_string()) letters.fail_type("a string");
  size_t begin = 0;
  size_t end = bytes.size();
  while ((kSide & kLeft) && begin < end && strips(character_at(bytes, begin)))
    begin = character_at(bytes, begin).end;
  while ((kSide & kRight) && begin < end && strips(character_before(bytes, end)))
    end = character_before(bytes, end).begin;
  return end - begin == bytes.size() ? self : self.text().slice(begin, end);
}

// The offset of the first or last `separator`, which must not be empty.
template <Side kSide>
size_t find_separator(std::string_view bytes, std::string_view separator) {
  if (separator.empty()) fail("the separator is empty");
  return kSide == kLeft ? find_first(bytes, separator) : find_last(bytes, separator);
}

// The offset of the first or last white space character, and its size.
template <Side kSide>
std::pair<size_t, size_t> find_space(std::string_view bytes) {
  for (size_t seen = 0; seen < bytes.size();) {
    const Character character =
        kSide == kLeft ? character_at(bytes, seen) : character_before(bytes, bytes.size() - seen);
    if (is_space(character.code)) return {character.begin, character.end - character.begin};
    seen += character.end - character.begin;
  }
  return {kNowhere, 0};
}

template <Side kSide>
Value split(const Value& self, Arguments& arguments) {
  const Value separator = arguments.take("sep", Value::none());
  std::int64_t splits_left = arguments.take("maxsplit", -1).index();
  const bool by_space = separator.is_none();
  Items parts;
  size_t begin = 0;
  size_t end = self.text().size();
  const auto rest = [&] { return self.bytes().substr(begin, end - begin); };
  while (true) {
    if (by_space && kSide == kLeft) begin += skip_space(rest());
    if (by_space && kSide == kRight) end = begin + trailing_space(rest());
    const auto [at, size] =
        by_space ? find_space<kSide>(rest())
                 : std::pair(find_separator<kSide>(rest(), separator.bytes()), separator.text().size());
    if (at == kNowhere || splits_left-- == 0) break;
    if constexpr (kSide == kLeft) {
      parts.push_back(self.text().slice(begin, begin + at));
      begin += at + size;
    } else {
      parts.push_back(self.text().slice(begin + at + size, end));
      end = begin + at;
    }
  }
  if (!by_space || begin < end) parts.push_back(self.text().slice(begin, end));
  if (kSide == kRight) std::ranges::reverse(parts);
  return parts;
}

Value split_lines(const Value& self, Arguments& arguments) {
  constexpr std::u32string_view kBreaks = U"\n\r\v\f\x1C\x1D\x1E\x85\u2028\u2029";
  const bool keep_ends = arguments.take("keepends", false).integer() != 0;
  const std::string_view bytes = self.bytes();
  Items lines;
  size_t begin = 0;
  for (size_t at = 0; at < bytes.size();) {
    const Character character = character_at(bytes, at);
    at = character.end + bytes.substr(at).starts_with("\r\n");
    if (kBreaks.find(character.code) == kNowhere) continue;
    lines.push_back(self.text().slice(begin, keep_ends ? at : character.begin));
    begin = at;
  }
  if (begin < bytes.size()) lines.push_back(self.text().slice(begin, bytes.size()));
  return lines;
}

template <Side kSide>
Value partition(const Value& self, Arguments& arguments) {
  const Value separator = arguments.take("sep");
  const Text& text = self.text();
  const size_t at = find_separator<kSide>(text.bytes(), separator.bytes());
  const size_t begin = at != kNowhere ? at : kSide == kLeft ? text.size() : 0;
  const size_t end = at != kNowhere ? at + separator.text().size() : begin;
  return {Items{text.slice(0, begin), text.slice(begin, end), text.slice(end, text.size())}, Kind::kTuple};
}

Value replace(const Value& self, Arguments& arguments) {
  const Value old_value = arguments.take("old");
  const Value new_value = arguments.take("new");
  const std::int64_t count = arguments.take("count", -1).index();
  if (old_value.text().size() > 0)
    return join(new_value.text(), call_method(self, "split", {old_value, count}));
  // The empty string occurs before each character, and at the end.
  const Text& inserted = new_value.text();
  Text out;
  size_t at = 0;
  for (std::int64_t done = 0; done != count; ++done) {
    out.append(inserted);
    if (at == self.text().size()) break;
    const Character character = character_at(self.bytes(), at);
    out.append(self.text(), character.begin, character.end);
    at = character.end;
  }
  out.append(self.text(), at, self.text().size());
  return out;
}

// What the optional `start` and `end` arguments leave of a string. `part` is undefined if they cross.
struct Window {
  Value part;
  std::int64_t start = 0;
};

Window take_window(const Value& self, Arguments& arguments) {
  if (!arguments.has_positional()) return {self};
  const auto size = static_cast<std::int64_t>(length(self));
  const auto take_bound = [&](std::string_view name, std::int64_t fallback) {
    const Value given = arguments.take(name, Value::none());
    if (given.is_none()) return fallback;
    return given.index() < 0 ? std::max<std::int64_t>(given.index() + size, 0) : given.index();
  };
  const std::int64_t start = take_bound("start", 0);
  const std::int64_t end = std::min(take_bound("end", size), size);
  return {start > end ? Value() : get_slice(self, start, end, 1), start};
}

template <Side kSide>
bool has_affix(std::string_view bytes, std::string_view affix) {
  spend(1 + affix.size() / kBytesCopiedPerStep);
  return kSide == kLeft ? bytes.starts_with(affix) : bytes.ends_with(affix);
}

template <Side kSide>
Value matches_end(const Value& self, Arguments& arguments) {
  const Value affixes = arguments.take("affix");
  const Value part = take_window(self, arguments).part;
  const auto matches = [&](const Value& affix) {
    return has_affix<kSide>(part.is_string() ? part.bytes() : "", affix.bytes()) && part.is_string();
  };
  return affixes.kind() == Kind::kTuple ? std::ranges::any_of(affixes.items(), matches) : matches(affixes);
}

template <Side kSide>
Value remove_affix(const Value& self, Arguments& arguments) {
  const Value affix = arguments.take("affix");
  if (!has_affix<kSide>(self.bytes(), affix.bytes())) return self;
  const size_t begin = kSide == kLeft ? affix.text().size() : 0;
  return self.text().slice(begin, begin + self.text().size() - affix.text().size());
}

template <Side kSide>
Value find(const Value& self, Arguments& arguments) {
  const Value wanted = arguments.take("sub");
  const std::string_view bytes = wanted.bytes();
  const auto [part, start] = take_window(self, arguments);
  if (part.is_undefined()) return -1;
  const size_t at = kSide == kLeft ? find_first(part.bytes(), bytes) : find_last(part.bytes(), bytes);
  return at == kNowhere ? Value(-1) : Value(start + count_characters(part.bytes().substr(0, at)));
}

template <Side kSide>
Value index_of(const Value& self, Arguments& arguments) {
  Value position = find<kSide>(self, arguments);
  if (position.integer() < 0) fail("the substring was not found");
  return position;
}

Value count(const Value& self, Arguments& arguments) {
  const Value wanted = arguments.take("sub");
  const bool empty = wanted.bytes().empty();
  const Value part = take_window(self, arguments).part;
  if (part.is_undefined()) return 0;
  return empty ? length(part) + 1 : length(call_method(part, "split", {wanted})) - 1;
}

template <char kAlign>
Value justify(const Value& self, Arguments& arguments) {
  const std::int64_t width = arguments.take("width").index();
  const Value fill = arguments.take("fillchar", " ");
  if (count_characters(fill.bytes()) != 1) fail("the fill must be one character, not {}", length(fill));
  // When the width is odd, Python's center() puts the odd character of padding on the left.
  const auto size = static_cast<std::int64_t>(length(self));
  const bool lean_right = kAlign == '^' && width > size && width % 2 == 1;
  return pad(pad(self.text(), size + lean_right, '>', fill.text()), width, kAlign, fill.text());
}

Value fill_zeros(const Value& self, Arguments& arguments) {
  const std::int64_t sign = self.bytes().starts_with('-') || self.bytes().starts_with('+');
  Text out = self.text().slice(0, sign);
  out.append(pad(self.text().slice(sign, self.text().size()), arguments.take("width").index() - sign, '>',
                 Text("0")));
  return out;
}

template <bool (*kBelongs)(char32_t)>
Value consists_of(const Value& self, Arguments&) {
  for (size_t at = 0; at < self.text().size();) {
    const Character character = character_at(self.bytes(), at);
    if (!kBelongs(character.code)) return false;
    at = character.end;
  }
  return self.truth();
}

constexpr Builtin kMethods[] = {
    {"center", justify<'^'>},
    {"count", count},
    {"endswith", matches_end<kRight>},
    {"find", find<kLeft>},
    {"format", format_braces},
    {"index", index_of<kLeft>},
    {"isalnum", consists_of<is_alphanumeric>},
    {"isalpha", consists_of<is_letter>},
    {"isdecimal", consists_of<is_digit>},
    {"isdigit", consists_of<is_digit>},
    {"isspace", consists_of<is_space>},
    {"join",
     [](const Value& self, Arguments& arguments) { return join(self.text(), arguments.take("iterable")); }},
    {"ljust", justify<'<'>},
    {"lstrip", strip<kLeft>},
    {"partition", partition<kLeft>},
    {"removeprefix", remove_affix<kLeft>},
    {"removesuffix", remove_affix<kRight>},
    {"replace", replace},
    {"rfind", find<kRight>},
    {"rindex", index_of<kRight>},
    {"rjust", justify<'>'>},
    {"rpartition", partition<kRight>},
    {"rsplit", split<kRight>},
    {"rstrip", strip<kRight>},
    {"split", split<kLeft>},
    {"splitlines", split_lines},
    {"startswith", matches_end<kLeft>},
    {"strip", strip<kBoth>},
    {"zfill", fill_zeros},
};

}  // namespace

const Builtin* find_string_method(std::string_view name) {
  const Builtin* method = find_builtin(kMethods, name);
  return method ? method : find_case_method(name);
}

Value join(const Text& separator, const Value& strings) {
  Text out;
  bool first = true;
  for (Cursor cursor(strings); const auto item = cursor.next();) {
    if (!std::exchange(first, false)) out.append(separator);
    out.append(item->text());
  }
  return out;
}

}  // namespace rushlight::jinja
