#include <utf8proc.h>

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/utf8.h"
#include "tasks/encoders/characters.h"
#include "tasks/encoders/rule.h"

namespace rushlight {
namespace {

using namespace tokenization;

constexpr size_t kMaxTermBytes = 1024;  // Bounds the work at each place in a text.

bool is_word_character(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  // The letters, marks and numbers, and connectors such as "_".
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_PC;
}

// Whether a term whose outermost character is `inner` may adjoin `outer`.
bool is_boundary(std::string_view inner, std::string_view outer) {
  const char32_t code = code_point(outer);
  return !is_word_character(code) || stands_alone(code) || stands_alone(code_point(inner));
}

// Finds terms by their keys: the same for texts that differ only in how accents, apostrophes and the gaps
// between words are written, or in case.
class Gazetteer final : public Recognizer::Rule {
 public:
  Gazetteer(std::string label, const std::vector<std::string>& terms, bool case_sensitive)
      : Rule(std::move(label), EntitySource::kGazetteer), case_sensitive_(case_sensitive) {
    entries_.reserve(terms.size());
    for (size_t rank = 0; rank < terms.size(); ++rank) {
      const std::string& term = terms[rank];
      if (term.size() > kMaxTermBytes) {
        fail("term {} has {} bytes; at most {} are allowed", rank, term.size(), kMaxTermBytes);
      }
      require_utf8(term, "a term");
      Entry& entry = entries_.emplace_back("", rank);
      for_each_character(term, [&](std::string_view character) { extend(entry.first, character); });
      if (entry.first.ends_with(' ')) entry.first.pop_back();
      if (entry.first.starts_with(' ')) entry.first.erase(0, 1);
    }
    std::ranges::sort(entries_);  // Of equal terms, the first given is found.
  }

  std::vector<Match> match(std::string_view text) const override {
    std::vector<Match> matches;
    std::string_view before;
    for_each_character(text, [&](std::string_view character) {
      if (before.empty() || is_boundary(character, before))
        match_at(text, character.data() - text.data(), matches);
      before = character;
    });
    return matches;
  }

 private:
  using Entry = std::pair<std::string, size_t>;  // A term's key, and its rank.

  void extend(std::string& key, std::string_view character) const {
    if (is_space(code_point(character))) {
      if (!key.ends_with(' ')) key += ' ';
      return;
    }
    if (character == "\u2019") character = "'";  // Word processors curl it.
    if (character.size() == 1) {
      const char letter = character[0];
      key += !case_sensitive_ && letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter | 0x20) : letter;
      return;
    }
    const auto options =
        static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (case_sensitive_ ? 0 : UTF8PROC_CASEFOLD));
    utf8proc_int32_t codes[8];  // No character makes more than four.
    const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code_point(character)), codes,
                                               std::size(codes), options, nullptr);
    for (const utf8proc_int32_t code : std::span(codes, count)) key += to_utf8(code);
  }

  // Reads on, word by word, while some term begins with what has been read.
  void match_at(std::string_view text, size_t begin, std::vector<Match>& matches) const {
    std::string key;
    auto candidate = entries_.begin();
    for (size_t end = begin; end < text.size();) {
      const std::string_view character = character_at(text, end);
      extend(key, character);
      end += character.size();
      if (end < text.size() && !is_boundary(character, character_at(text, end))) continue;
      if (candidate != entries_.end() && candidate->first < key) {
        candidate = std::ranges::lower_bound(candidate, entries_.end(), key, {}, &Entry::first);
      }
      if (candidate == entries_.end() || !candidate->first.starts_with(key)) return;
      if (candidate->first.size() == key.size()) matches.push_back({begin, end, candidate->second});
    }
  }

  bool case_sensitive_;
  std::vector<Entry> entries_;
};

}  // namespace

Recognizer Recognizer::gazetteer(std::string label, const std::vector<std::string>& terms,
                                 bool case_sensitive) {
  return Recognizer(std::make_shared<Gazetteer>(std::move(label), terms, case_sensitive));
}

}  // namespace rushlight
