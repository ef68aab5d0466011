#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "text/grammar/automaton.h"

namespace rushlight::grammar {

constexpr int kNoLimit = std::numeric_limits<int>::max();

// How the characters of a text are written.
enum class Spelling : std::uint8_t {
  kBare,     // UTF-8, with no quotes around it.
  kQuoted,   // As in a JSON string.
  kShortest  // The same, but printable ASCII is escaped only where it must be, so a name has one spelling.
};

// Puts characters together from the bytes of UTF-8 and of JSON's escapes.
class CharacterReader {
 public:
  enum class Result { kInvalid, kPartial, kCharacter, kClosingQuote };

  Result read(unsigned char byte, bool quoted) {
    if (mode_ != Mode::kPlain || byte < ' ' || byte >= 0x80 || byte == '"' || byte == '\\') {
      return read_rare(byte, quoted);
    }
    code_ = byte;
    needlessly_escaped_ = false;
    return Result::kCharacter;
  }

  bool is_between_characters() const { return mode_ == Mode::kPlain; }
  // After kCharacter.
  char32_t character() const { return code_; }
  bool is_spelled(Spelling spelling) const { return spelling != Spelling::kShortest || !needlessly_escaped_; }

  // After kPartial: whether `test` holds for any range of the characters that this one may become.
  template <class Test>
  bool any_candidates(Spelling spelling, Test test) const {
    const auto within = [&](char32_t first, char32_t last) {
      const CharacterRange range = {std::max(first, code_), std::min(last, last_)};
      return range.first <= range.last && test(range);
    };
    if (mode_ == Mode::kUtf8 || mode_ == Mode::kPair) return within(0, kLastCharacter);
    if (spelling == Spelling::kShortest ? within(0, 0x1F) || within(0x7F, 0xFFFF) : within(0, 0xFFFF)) {
      return true;
    }
    if (mode_ == Mode::kEscape && (within('"', '"') || within('\\', '\\'))) return true;
    const char32_t first = std::max<char32_t>(code_, 0xD800);
    const char32_t last = std::min<char32_t>(last_, 0xDBFF);
    return first <= last && test(CharacterRange{paired(first), paired(last) + 0x3FF});
  }

  // Equal for readers that will treat all bytes alike.
  std::uint64_t summary() const;

 private:
  enum class Mode : std::uint8_t { kPlain, kUtf8, kEscape, kHexadecimal, kPair };

  // The first character whose UTF-16 begins with this surrogate.
  static char32_t paired(char32_t surrogate) { return 0x10000 + ((surrogate - 0xD800) << 10); }

  Result read_rare(unsigned char byte, bool quoted);
  Result begin(Mode mode, int bytes, char32_t first, char32_t last);
  Result narrow(char32_t digit, int bits, int lower_bits);
  Result read_hexadecimal(unsigned char byte);

  char32_t code_ = 0;  // Within a character, the least code that it may have.
  char32_t last_ = 0;  // The greatest.
  Mode mode_ = Mode::kPlain;
  std::uint8_t bytes_left_ = 0;
  bool needlessly_escaped_ = false;
};

// The texts that an automaton accepts and whose length is within bounds. Lengths are counted, not unrolled.
class StringRule {
 public:
  StringRule(Automaton::Pointer automaton, int min_length, int max_length);

  const Automaton& automaton() const { return *automaton_; }
  int min_length() const { return min_length_; }
  int max_length() const { return max_length_; }
  bool is_empty() const { return automaton_->states() == 0 || !is_viable(0, 0); }
  // Whatever begins a text can be continued to ever longer ones.
  bool is_endless() const;
  // No state is further than this from an end.
  int longest_completion() const { return longest_completion_; }

  // Whether a text of `length` characters that leads to `state` begins one of the rule's.
  bool is_viable(int state, int length) const {
    if (state == Automaton::kDead) return false;
    if (length >= min_length_) return automaton_->distances()[state] <= max_length_ - length;
    const int completion = completions_[(min_length_ - length - 1) * automaton_->states() + state];
    return completion != kNoLimit && completion <= max_length_ - length;
  }
  bool may_end(int state, int length) const {
    return length >= min_length_ && automaton_->is_accepting(state);
  }

  // The state after the byte that `reader` has just read, or kDead. `length` counts the characters before
  // the one that the byte is in.
  int next(int state, int length, const CharacterReader& reader, Spelling spelling) const {
    if (!reader.is_between_characters()) {
      return may_read(state, length, reader, spelling) ? state : Automaton::kDead;
    }
    const int target = automaton_->next(state, reader.character());
    return is_viable(target, length + 1) && reader.is_spelled(spelling) ? target : Automaton::kDead;
  }

  bool operator==(const StringRule& other) const {
    return automaton_ == other.automaton_ && min_length_ == other.min_length_ &&
           max_length_ == other.max_length_;
  }

 private:
  bool may_read(int state, int length, const CharacterReader& reader, Spelling spelling) const;

  Automaton::Pointer automaton_;
  int min_length_;
  int max_length_;
  // [min_length, states]: in row n, the fewest characters above n that lead to acceptance.
  std::vector<int> completions_;
  int longest_completion_ = 0;
};

// Distinct texts in order, so that those with a common start lie together.
using Names = std::vector<std::u32string>;

template <class Text>
void put_in_order(std::vector<Text>& names) {
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

}  // namespace rushlight::grammar
