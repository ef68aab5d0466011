#include "text/grammar/character_set.h"

#include <utf8proc.h>

#include <algorithm>
#include <map>

#include "base/utf8.h"

namespace rushlight::grammar {
namespace {

constexpr CharacterRange kSurrogates = {0xD800, 0xDFFF};

// By two-letter name.
const std::map<std::string_view, std::vector<CharacterRange>>& categories() {
  static const auto table = [] {
    std::map<std::string_view, std::vector<CharacterRange>> found;
    // Planes 4 to 13 are empty, and asking about them would take most of the time.
    constexpr CharacterRange kEmptyPlanes = {0x40000, 0xDFFFF};
    for (char32_t first = 0, last = 0; first <= kLastCharacter; first = ++last) {
      const utf8proc_category_t category = utf8proc_category(first);
      while (last < kLastCharacter && utf8proc_category(last + 1) == category) {
        last = last == kEmptyPlanes.first ? kEmptyPlanes.last : last + 1;
      }
      found[utf8proc_category_string(first)].push_back({first, last});
    }
    return found;
  }();
  return table;
}

struct CasePair {
  char32_t from;
  char32_t to;
  bool mutual;
};

const std::vector<CasePair>& case_pairs() {
  static const auto pairs = [] {
    std::vector<CasePair> found;
    for (int from = 0; from < 0x20000; ++from) {
      for (const int to : {utf8proc_tolower(from), utf8proc_toupper(from)}) {
        const bool mutual = utf8proc_tolower(to) == from || utf8proc_toupper(to) == from;
        if (to != from) found.push_back({static_cast<char32_t>(from), static_cast<char32_t>(to), mutual});
      }
    }
    return found;
  }();
  return pairs;
}

}  // namespace

CharacterSet::CharacterSet(std::vector<CharacterRange> ranges) {
  const auto append = [&](char32_t first, char32_t last) {
    if (first > last) return;
    if (ranges_.empty() || first > ranges_.back().last + 1) ranges_.push_back({first, last});
    ranges_.back().last = std::max(ranges_.back().last, last);
  };
  std::ranges::sort(ranges);
  for (const auto& [first, last] : ranges) append(first, std::min<char32_t>(last, kSurrogates.first - 1));
  for (const auto& [first, last] : ranges) append(std::max<char32_t>(first, kSurrogates.last + 1), last);
}

std::optional<CharacterSet> CharacterSet::category(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kLongNames = {{"Letter", "L"},
                                                                          {"Lowercase_Letter", "Ll"},
                                                                          {"Uppercase_Letter", "Lu"},
                                                                          {"Mark", "M"},
                                                                          {"Number", "N"},
                                                                          {"Decimal_Number", "Nd"},
                                                                          {"digit", "Nd"},
                                                                          {"Punctuation", "P"},
                                                                          {"Symbol", "S"},
                                                                          {"Separator", "Z"},
                                                                          {"Control", "Cc"}};
  if (const auto found = kLongNames.find(name); found != kLongNames.end()) name = found->second;
  std::vector<CharacterRange> ranges;
  for (const auto& [category, members] : categories()) {
    if (category.starts_with(name)) ranges.insert(ranges.end(), members.begin(), members.end());
  }
  if (name.empty() || ranges.empty()) return std::nullopt;
  return CharacterSet(std::move(ranges));
}

CharacterSet CharacterSet::operator|(const CharacterSet& other) const {
  std::vector<CharacterRange> both = ranges_;
  both.insert(both.end(), other.ranges_.begin(), other.ranges_.end());
  return CharacterSet(std::move(both));
}

CharacterSet CharacterSet::operator~() const {
  std::vector<CharacterRange> gaps;
  char32_t next = 0;
  for (const auto& [first, last] : ranges_) {
    if (first > next) gaps.push_back({next, first - 1});
    next = last + 1;
  }
  gaps.push_back({next, kLastCharacter});
  return CharacterSet(std::move(gaps));
}

CharacterSet CharacterSet::in_either_case(bool one_way) const {
  std::vector<CharacterRange> ranges = ranges_;
  for (const auto& [from, to, mutual] : case_pairs()) {
    if ((mutual || one_way) && (contains(from) || contains(to))) {
      ranges.insert(ranges.end(), {{from, from}, {to, to}});
    }
  }
  return CharacterSet(std::move(ranges));
}

bool CharacterSet::contains(char32_t character) const {
  const auto range = std::ranges::lower_bound(ranges_, character, {}, &CharacterRange::last);
  return range != ranges_.end() && range->first <= character;
}

std::u32string code_points(std::string_view text) {
  require_utf8(text, "the text");
  std::u32string characters;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    text.remove_prefix(
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), text.size(), &character));
    characters += static_cast<char32_t>(character);
  }
  return characters;
}

std::string to_utf8(std::u32string_view characters) {
  std::string text;
  for (const char32_t character : characters) {
    utf8proc_uint8_t bytes[4];
    text.append(bytes, bytes + utf8proc_encode_char(character, bytes));
  }
  return text;
}

}  // namespace rushlight::grammar
