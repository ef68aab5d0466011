#include "text/grammar/regex.h"

#include <map>
#include <string>
#include <tuple>

#include "base/error.h"
#include "text/grammar/shared_cache.h"

namespace rushlight::grammar {
namespace {

using Kind = Expression::Kind;

constexpr size_t kNodeSteps = 25;
constexpr size_t kCacheBytes = 32 << 20;

// Thompson's construction, then the subset construction.
class Builder {
 public:
  explicit Builder(ParsedRegex& regex) : regex_(regex), alphabet_(with_all(regex.sets)) {
    for (const CharacterSet& set : regex.sets) {
      symbols_.push_back(alphabet_.symbols(set));
      regex_.spend(set.ranges().size() + symbols_.back().size());
    }
  }

  Automaton::Pointer build(const Expression& expression, bool free_start, bool free_end) {
    const int any = symbols_.size() - 1;
    nodes_ = {{Kind::kSequence}, {.kind = Kind::kCharacter, .next = kMatched, .set = any}};
    int start = add(expression, free_end ? kMatched : kAccept);
    if (free_start) {
      const Expression character{.kind = Kind::kCharacter, .set = any};
      start = add({.kind = Kind::kRepeat, .parts = {character}, .max = Expression::kUnbounded}, start);
    }
    return determinize(start);
  }

 private:
  struct Node {
    Kind kind;
    int next = 0;
    int other = 0;  // For kAlternatives.
    int set = 0;
  };
  using Subset = std::vector<int>;  // Of kAccept and the nodes that read a character, in order.

  static constexpr int kAccept = 0;
  static constexpr int kMatched = 1;  // Accepts whatever follows.

  static const std::vector<CharacterSet>& with_all(std::vector<CharacterSet>& sets) {
    sets.push_back(CharacterSet::all());
    return sets;
  }

  int add(const Node& node) {
    regex_.spend(kNodeSteps);
    nodes_.push_back(node);
    return nodes_.size() - 1;
  }

  // The node from which `expression` is matched, and then `next`.
  int add(const Expression& expression, int next) {
    regex_.spend(1);
    const std::vector<Expression>& parts = expression.parts;
    switch (expression.kind) {
      case Kind::kSequence:
        for (auto part = parts.rbegin(); part != parts.rend(); ++part) next = add(*part, next);
        return next;
      case Kind::kAlternatives: {
        int start = add(parts.front(), next);
        for (const Expression& part : std::span(parts).subspan(1)) {
          start = add({Kind::kAlternatives, add(part, next), start});
        }
        return start;
      }
      case Kind::kRepeat:
        return add_repeat(expression, next);
      case Kind::kAhead:
      case Kind::kNotAhead:
        fail("a lookahead can be enforced only at the start of the text");
      default:
        return add({.kind = expression.kind, .next = next, .set = expression.set});
    }
  }

  int add_repeat(const Expression& repeat, int next) {
    const Expression& part = repeat.parts.front();
    int start = next;
    int needed = repeat.min;
    if (repeat.max == Expression::kUnbounded) {
      const int loop = add({.kind = Kind::kAlternatives, .other = next});
      const int body = add(part, loop);
      nodes_[loop].next = body;
      start = needed-- > 0 ? body : loop;
    }
    for (int count = repeat.min; count < repeat.max; ++count) {
      start = add({Kind::kAlternatives, add(part, start), next});
    }
    for (; needed > 0; --needed) start = add(part, start);
    return start;
  }

  // What `seeds` lead to without reading.
  Subset closure(const std::vector<int>& seeds, bool at_start) {
    Subset subset;
    ++visit_;
    for (const int seed : seeds) pending_.emplace_back(seed, false);
    for (; !pending_.empty(); regex_.spend(1)) {
      const auto [index, at_end] = pending_.back();
      pending_.pop_back();
      if (std::exchange(visits_[2 * index + at_end], visit_) == visit_) continue;
      const Node& node = nodes_[index];
      if (index == kMatched && !at_end) {
        pending_.clear();
        return {kAccept, kMatched};
      }
      if (index <= kMatched) {
        subset.push_back(kAccept);
      } else if (node.kind == Kind::kCharacter) {
        if (!at_end) subset.push_back(index);
      } else if (node.kind != Kind::kBegin || at_start) {
        pending_.emplace_back(node.next, at_end || node.kind == Kind::kEnd);
        if (node.kind == Kind::kAlternatives) pending_.emplace_back(node.other, at_end);
      }
    }
    std::ranges::sort(subset);
    return subset;
  }

  Automaton::Pointer determinize(int start) {
    visits_.assign(2 * nodes_.size(), 0);
    std::map<Subset, int> numbers;
    std::vector<const Subset*> subsets;
    const auto number = [&](Subset subset) {
      const auto [entry, is_new] = numbers.try_emplace(std::move(subset), subsets.size());
      if (is_new) subsets.push_back(&entry->first);
      return entry->second;
    };
    number(closure({start}, true));

    std::vector<int> moves;
    std::vector<bool> accepting;
    std::vector<std::vector<int>> targets(alphabet_.size());
    while (accepting.size() < subsets.size()) {
      Automaton::require_small(subsets.size(), alphabet_);
      const Subset& subset = *subsets[accepting.size()];
      accepting.push_back(!subset.empty() && subset.front() == kAccept);
      for (std::vector<int>& seeds : targets) seeds.clear();
      for (const int index : subset) {
        if (index == kAccept) continue;
        regex_.spend(symbols_[nodes_[index].set].size());
        for (const int symbol : symbols_[nodes_[index].set]) targets[symbol].push_back(nodes_[index].next);
      }
      for (size_t symbol = 0; symbol < targets.size(); ++symbol) {
        if (symbol > 0 && targets[symbol] == targets[symbol - 1]) {
          moves.push_back(moves.back());
        } else {
          moves.push_back(targets[symbol].empty() ? Automaton::kDead
                                                  : number(closure(targets[symbol], false)));
        }
      }
    }
    return std::make_shared<Automaton>(alphabet_, moves, accepting, regex_.steps);
  }

  ParsedRegex& regex_;
  Alphabet alphabet_;
  std::vector<std::vector<int>> symbols_;  // By set. The last set has every character.
  std::vector<Node> nodes_;
  std::vector<std::pair<int, bool>> pending_;  // A node, and whether the way to it passed a `$`.
  std::vector<int> visits_;                    // [nodes, 2]: the last closure that came by.
  int visit_ = 0;
};

Automaton::Pointer compile(ParsedRegex regex, Extent extent) {
  Builder builder(regex);
  // A lookahead at the start is one more pattern that the text must begin with, or must not.
  std::vector<Expression> lookaheads;
  bool anchored = extent == Extent::kWholeText;
  for (Expression& part : regex.root.parts) {
    if (regex.root.kind != Kind::kSequence) break;
    if (part.kind == Kind::kBegin) {
      anchored = true;
    } else if (anchored && (part.kind == Kind::kAhead || part.kind == Kind::kNotAhead)) {
      lookaheads.push_back(std::exchange(part, {}));
    } else {
      break;
    }
  }
  constexpr size_t kMaxLookaheads = 8;
  if (lookaheads.size() > kMaxLookaheads) fail("it has more than the limit of {} lookaheads", kMaxLookaheads);
  Automaton::Pointer result = builder.build(regex.root, !anchored, extent == Extent::kAnywhere);
  for (const Expression& lookahead : lookaheads) {
    const Automaton::Pointer ahead = builder.build(lookahead.parts.front(), false, true);
    result = (lookahead.kind == Kind::kAhead ? Automaton::both : Automaton::without)(result, ahead);
    regex.spend(result->cost());
  }
  return lookaheads.empty() ? result : result->with_cost(regex.steps);
}

}  // namespace

Automaton::Pointer compile_regex(std::string_view pattern, Extent extent, Dialects dialects) {
  static SharedCache<std::tuple<std::string, Extent, Dialects>, Automaton> cache(kCacheBytes);
  const std::tuple key(std::string(pattern), extent, dialects);
  if (Automaton::Pointer known = cache.find(key)) return known;
  Automaton::Pointer result = compile(parse_regex(pattern, dialects), extent);
  constexpr size_t kAlphabetBytes = 16 << 10;  // At most, for Unicode's categories.
  const size_t moves = result->states() * result->alphabet().size();
  cache.add(key, result, pattern.size() + kAlphabetBytes + moves * sizeof(int));
  return result;
}

}  // namespace rushlight::grammar
