#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "text/grammar/character_set.h"

namespace rushlight::grammar {

// Sorts the code points into the few symbols that an automaton tells apart.
class Alphabet {
 public:
  // Two characters are one symbol if each of `sets` has both or neither.
  explicit Alphabet(std::span<const CharacterSet> sets);

  int size() const { return size_; }
  size_t cost() const { return cost_; }
  int symbol(char32_t character) const {
    return character < ascii_.size() ? ascii_[character] : symbols_[interval(character)];
  }
  // Whether `test` holds for the symbol of any character in `range`.
  template <class Test>
  bool any_symbol(CharacterRange range, Test test) const {
    for (size_t at = interval(range.first); starts_[at] <= range.last; ++at) {
      if (test(symbols_[at])) return true;
    }
    return false;
  }
  std::vector<int> symbols(const CharacterSet& set) const;
  // The characters of each symbol.
  std::vector<CharacterSet> sets() const;

 private:
  size_t interval(char32_t character) const {
    return std::ranges::upper_bound(starts_, character) - starts_.begin() - 1;
  }

  std::vector<char32_t> starts_;  // Of each interval, and the end of the last.
  std::vector<int> symbols_;      // By interval.
  std::array<int, 128> ascii_{};
  int size_ = 0;
  size_t cost_ = 0;
};

// A deterministic automaton over code points. It starts in state 0, and some text leads from each state to
// acceptance, so one that accepts nothing has no states.
class Automaton {
 public:
  using Pointer = std::shared_ptr<const Automaton>;
  static constexpr int kDead = -1;

  // `moves` is [states, symbols]. `steps` is the work that went into finding them.
  Automaton(Alphabet alphabet, const std::vector<int>& moves, const std::vector<bool>& accepting,
            size_t steps = 0);

  static const Pointer& any_text();
  static Pointer one_of(std::span<const std::u32string> texts);
  static Pointer both(const Pointer& first, const Pointer& second);
  static Pointer without(const Pointer& first, const Pointer& second);
  // Fails if an automaton that is being built has outgrown the limits.
  static void require_small(size_t states, const Alphabet& alphabet);

  // No two automata in a process have the same.
  std::uint64_t serial_number() const { return serial_number_; }
  // The steps that making it took, which are the same on any machine and whatever was cached.
  size_t cost() const { return cost_; }
  Pointer with_cost(size_t steps) const;
  const Alphabet& alphabet() const { return alphabet_; }
  int states() const { return accepting_.size(); }
  bool is_accepting(int state) const { return accepting_[state]; }
  // By symbol.
  std::span<const int> moves(int state) const {
    return {&moves_[state * alphabet_.size()], static_cast<size_t>(alphabet_.size())};
  }
  int next(int state, char32_t character) const { return moves(state)[alphabet_.symbol(character)]; }
  bool accepts(std::u32string_view text) const;
  // By state, the fewest characters that lead to acceptance.
  const std::vector<int>& distances() const { return distances_; }

 private:
  static Pointer product(const Automaton& first, const Automaton& second, bool second_accepts);

  std::uint64_t serial_number_;
  size_t cost_;
  Alphabet alphabet_;
  std::vector<int> moves_;
  std::vector<bool> accepting_;
  std::vector<int> distances_;
};

}  // namespace rushlight::grammar
