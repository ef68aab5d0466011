#include "text/grammar/automaton.h"

#include <atomic>
#include <map>
#include <set>

#include "base/error.h"

namespace rushlight::grammar {
namespace {

constexpr size_t kMaxStates = 100'000;
constexpr size_t kMaxMoves = 4'000'000;
constexpr size_t kStateSteps = 20;

std::atomic<std::uint64_t> automata_made = 0;

// Negative for a state from which nothing is accepted.
std::vector<int> distances_to_acceptance(const std::vector<int>& moves, const std::vector<bool>& accepting,
                                         int symbols) {
  std::vector<std::vector<int>> sources(accepting.size());
  std::vector<int> distances(accepting.size(), -1);
  std::vector<int> queue;
  for (int state = 0; state < std::ssize(accepting); ++state) {
    for (const int target : std::span(moves).subspan(state * symbols, symbols)) {
      if (target == Automaton::kDead) continue;
      if (sources[target].empty() || sources[target].back() != state) sources[target].push_back(state);
    }
    if (!accepting[state]) continue;
    distances[state] = 0;
    queue.push_back(state);
  }
  for (size_t at = 0; at < queue.size(); ++at) {
    for (const int source : sources[queue[at]]) {
      if (distances[source] >= 0) continue;
      distances[source] = distances[queue[at]] + 1;
      queue.push_back(source);
    }
  }
  return distances;
}

}  // namespace

Alphabet::Alphabet(std::span<const CharacterSet> sets) : starts_{0, kLastCharacter + 1} {
  for (const CharacterSet& set : sets) {
    for (const auto& [first, last] : set.ranges()) starts_.insert(starts_.end(), {first, last + 1});
  }
  std::ranges::sort(starts_);
  starts_.erase(std::unique(starts_.begin(), starts_.end()), starts_.end());
  symbols_.resize(starts_.size() - 1);

  // Each set splits the symbols that it touches. Those that are left are then numbered from zero.
  int made = 1;
  for (const CharacterSet& set : sets) {
    std::map<int, int> inside;
    for (const auto& [first, last] : set.ranges()) {
      for (size_t at = interval(first); starts_[at] <= last; ++at) {
        symbols_[at] = inside.try_emplace(symbols_[at], made + inside.size()).first->second;
        ++cost_;
      }
    }
    if (cost_ > kMaxMoves) fail("it is too complex: it has too many different character classes");
    made += inside.size();
  }
  std::map<int, int> numbers;
  for (int& symbol : symbols_) symbol = numbers.try_emplace(symbol, numbers.size()).first->second;
  size_ = numbers.size();
  for (char32_t character = 0; character < ascii_.size(); ++character) {
    ascii_[character] = symbols_[interval(character)];
  }
}

std::vector<int> Alphabet::symbols(const CharacterSet& set) const {
  std::set<int> found;
  for (const CharacterRange& range : set.ranges()) {
    any_symbol(range, [&](int symbol) {
      found.insert(symbol);
      return false;
    });
  }
  return {found.begin(), found.end()};
}

std::vector<CharacterSet> Alphabet::sets() const {
  std::vector<std::vector<CharacterRange>> ranges(size_);
  for (size_t at = 0; at < symbols_.size(); ++at) {
    ranges[symbols_[at]].push_back({starts_[at], starts_[at + 1] - 1});
  }
  return {ranges.begin(), ranges.end()};
}

Automaton::Automaton(Alphabet alphabet, const std::vector<int>& moves, const std::vector<bool>& accepting,
                     size_t steps)
    : serial_number_(++automata_made),
      cost_(steps + alphabet.cost() + moves.size() + kStateSteps * accepting.size()),
      alphabet_(std::move(alphabet)) {
  const int symbols = alphabet_.size();
  const std::vector<int> distances = distances_to_acceptance(moves, accepting, symbols);
  std::vector<int> numbers(accepting.size(), kDead);
  for (size_t state = 0; state < accepting.size(); ++state) {
    if (distances[state] < 0) continue;
    numbers[state] = states();
    accepting_.push_back(accepting[state]);
    distances_.push_back(distances[state]);
  }
  for (size_t state = 0; state < accepting.size(); ++state) {
    if (numbers[state] == kDead) continue;
    for (const int target : std::span(moves).subspan(state * symbols, symbols)) {
      moves_.push_back(target == kDead ? kDead : numbers[target]);
    }
  }
}

const Automaton::Pointer& Automaton::any_text() {
  static const Pointer any = [] {
    const Alphabet alphabet(std::array{CharacterSet::all()});
    std::vector<int> moves(alphabet.size(), kDead);
    moves[alphabet.symbol('a')] = 0;
    return std::make_shared<Automaton>(alphabet, moves, std::vector{true});
  }();
  return any;
}

Automaton::Pointer Automaton::one_of(std::span<const std::u32string> texts) {
  std::set<char32_t> characters;
  for (const std::u32string& text : texts) characters.insert(text.begin(), text.end());
  std::vector<CharacterSet> sets;
  sets.reserve(characters.size());
  for (const char32_t character : characters) sets.push_back(CharacterSet::of(character));
  const Alphabet alphabet(sets);
  std::vector<int> moves(alphabet.size(), kDead);
  std::vector<bool> accepting(1);
  for (const std::u32string& text : texts) {
    int state = 0;
    for (const char32_t character : text) {
      const size_t move = state * alphabet.size() + alphabet.symbol(character);
      if (moves[move] == kDead) {
        moves[move] = accepting.size();
        accepting.push_back(false);
        require_small(accepting.size(), alphabet);
        moves.resize(moves.size() + alphabet.size(), kDead);
      }
      state = moves[move];
    }
    accepting[state] = true;
  }
  return std::make_shared<Automaton>(alphabet, moves, accepting);
}

Automaton::Pointer Automaton::both(const Pointer& first, const Pointer& second) {
  if (first == any_text() || first == second || second->states() == 0) return second;
  if (second == any_text() || first->states() == 0) return first;
  return product(*first, *second, true);
}

Automaton::Pointer Automaton::without(const Pointer& first, const Pointer& second) {
  return first->states() == 0 || second->states() == 0 ? first : product(*first, *second, false);
}

Automaton::Pointer Automaton::product(const Automaton& first, const Automaton& second, bool second_accepts) {
  std::vector<CharacterSet> sets = first.alphabet_.sets();
  for (CharacterSet& set : second.alphabet_.sets()) sets.push_back(std::move(set));
  const Alphabet alphabet(sets);
  sets = alphabet.sets();

  std::vector<std::pair<int, int>> pairs = {{0, 0}};
  std::map<std::pair<int, int>, int> numbers = {{{0, 0}, 0}};
  std::vector<int> moves;
  std::vector<bool> accepting;
  while (accepting.size() < pairs.size()) {
    require_small(pairs.size(), alphabet);
    const auto [left, right] = pairs[accepting.size()];
    accepting.push_back(first.is_accepting(left) &&
                        (right != kDead && second.is_accepting(right)) == second_accepts);
    for (const CharacterSet& set : sets) {
      moves.push_back(kDead);
      if (set.ranges().empty()) continue;
      const char32_t example = set.ranges().front().first;
      const std::pair target(first.next(left, example), right == kDead ? kDead : second.next(right, example));
      if (target.first == kDead || (second_accepts && target.second == kDead)) continue;
      const auto [entry, is_new] = numbers.try_emplace(target, pairs.size());
      if (is_new) pairs.push_back(target);
      moves.back() = entry->second;
    }
  }
  return std::make_shared<Automaton>(alphabet, moves, accepting);
}

Automaton::Pointer Automaton::with_cost(size_t steps) const {
  return std::make_shared<Automaton>(alphabet_, moves_, accepting_, steps);
}

void Automaton::require_small(size_t states, const Alphabet& alphabet) {
  if (states > kMaxStates || states * alphabet.size() > kMaxMoves) {
    fail("it is too complex: the limit is {} states and {} transitions", kMaxStates, kMaxMoves);
  }
}

bool Automaton::accepts(std::u32string_view text) const {
  int state = states() > 0 ? 0 : kDead;
  for (size_t at = 0; at < text.size() && state != kDead; ++at) state = next(state, text[at]);
  return state != kDead && is_accepting(state);
}

}  // namespace rushlight::grammar
