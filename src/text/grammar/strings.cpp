#include "text/grammar/strings.h"

#include <string_view>

#include "base/error.h"

namespace rushlight::grammar {

using Result = CharacterReader::Result;

Result CharacterReader::begin(Mode mode, int bytes, char32_t first, char32_t last) {
  mode_ = mode;
  bytes_left_ = bytes;
  code_ = first;
  last_ = last;
  return first <= last ? Result::kPartial : Result::kInvalid;
}

// Keeps the codes that have `digit` in the `bits` above their `lower_bits`.
Result CharacterReader::narrow(char32_t digit, int bits, int lower_bits) {
  const char32_t first = (code_ >> (bits + lower_bits) << bits | digit) << lower_bits;
  code_ = std::max(code_, first);
  last_ = std::min<char32_t>(last_, first + (1 << lower_bits) - 1);
  if (code_ > last_) return Result::kInvalid;
  if (--bytes_left_ > 0) return Result::kPartial;
  mode_ = Mode::kPlain;
  return Result::kCharacter;
}

Result CharacterReader::read_hexadecimal(unsigned char byte) {
  const size_t digit = std::string_view("0123456789abcdef").find(byte >= 'A' ? byte | 0x20 : byte);
  if (digit == std::string_view::npos) return Result::kInvalid;
  if (mode_ == Mode::kPair && bytes_left_ == 3) {
    return digit >= 0xC ? narrow(digit - 0xC, 2, 8) : Result::kInvalid;
  }
  const Result result = narrow(digit, 4, 4 * (bytes_left_ - 1));
  if (result != Result::kCharacter) return result;
  if (code_ >= 0xD800 && code_ <= 0xDBFF) return begin(Mode::kPair, 6, paired(code_), paired(code_) + 0x3FF);
  needlessly_escaped_ = code_ >= ' ' && code_ < 0x7F;
  return result;
}

Result CharacterReader::read_rare(unsigned char byte, bool quoted) {
  needlessly_escaped_ = false;
  switch (mode_) {
    case Mode::kPlain: {
      if (byte < 0x80) {
        code_ = byte;
        if (!quoted) return Result::kCharacter;
        if (byte == '\\') return begin(Mode::kEscape, 0, 0, 0xFFFF);
        return byte == '"' ? Result::kClosingQuote : Result::kInvalid;
      }
      if (byte < 0xC0 || byte >= 0xF8) return Result::kInvalid;
      const int more = byte < 0xE0 ? 1 : byte < 0xF0 ? 2 : 3;
      constexpr char32_t kLeast[] = {0, 0x80, 0x800, 0x10000};  // Any less has a shorter form.
      const char32_t first = (byte & (0x3F >> more)) << (6 * more);
      return begin(Mode::kUtf8, more, std::max(first, kLeast[more]),
                   std::min<char32_t>(first + (1 << (6 * more)) - 1, kLastCharacter));
    }
    case Mode::kUtf8:
      return byte >> 6 == 2 ? narrow(byte & 0x3F, 6, 6 * (bytes_left_ - 1)) : Result::kInvalid;
    case Mode::kEscape: {
      if (byte == 'u') return begin(Mode::kHexadecimal, 4, 0, 0xFFFF);
      const size_t at = std::string_view(R"("\/bfnrt)").find(byte);
      if (at == std::string_view::npos) return Result::kInvalid;
      code_ = U"\"\\/\b\f\n\r\t"[at];
      needlessly_escaped_ = byte == '/';
      mode_ = Mode::kPlain;
      return Result::kCharacter;
    }
    case Mode::kPair:
      if (bytes_left_ > 3) {
        const bool expected =
            static_cast<char>(byte) == "du\\"[bytes_left_ - 4] || (bytes_left_ == 4 && byte == 'D');
        --bytes_left_;
        return expected ? Result::kPartial : Result::kInvalid;
      }
      [[fallthrough]];
    default:
      return read_hexadecimal(byte);
  }
}

std::uint64_t CharacterReader::summary() const {
  if (mode_ == Mode::kPlain) return 0;
  return std::uint64_t{code_} << 32 | last_ << 8 | bytes_left_ << 4 | static_cast<unsigned>(mode_);
}

StringRule::StringRule(Automaton::Pointer automaton, int min_length, int max_length)
    : automaton_(std::move(automaton)), min_length_(min_length), max_length_(max_length) {
  const int states = automaton_->states();
  constexpr std::int64_t kMaxWork = 8'000'000;
  if (std::int64_t{min_length} * states * automaton_->alphabet().size() > kMaxWork) {
    fail("a minLength of {} is too large to enforce here", min_length);
  }
  completions_.resize(static_cast<size_t>(min_length) * states, kNoLimit);
  const int* shorter = automaton_->distances().data();
  for (int row = 0; row < min_length && states > 0; ++row) {
    int* completions = &completions_[row * states];
    for (int state = 0; state < states; ++state) {
      for (const int target : automaton_->moves(state)) {
        if (target == Automaton::kDead || shorter[target] == kNoLimit) continue;
        completions[state] = std::min(completions[state], shorter[target] + 1);
      }
      if (completions[state] != kNoLimit) {
        longest_completion_ = std::max(longest_completion_, completions[state]);
      }
    }
    shorter = completions;
  }
  for (const int distance : automaton_->distances()) {
    longest_completion_ = std::max(longest_completion_, distance);
  }
}

bool StringRule::is_endless() const {
  for (int state = 0; state < automaton_->states(); ++state) {
    if (std::ranges::max(automaton_->moves(state)) == Automaton::kDead) return false;
  }
  return max_length_ == kNoLimit;
}

bool StringRule::may_read(int state, int length, const CharacterReader& reader, Spelling spelling) const {
  const std::span<const int> moves = automaton_->moves(state);
  return reader.any_candidates(spelling, [&](CharacterRange range) {
    return automaton_->alphabet().any_symbol(
        range, [&](int symbol) { return is_viable(moves[symbol], length + 1); });
  });
}

}  // namespace rushlight::grammar
