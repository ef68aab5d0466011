// Between strings few tokens fit, and walking the trie with a Position finds them quickly. Inside one nearly
// all do, but which ones depends only on the string's rule, so that is worked out once and kept. What is left
// for each mask is the hundred or so ways in which a token goes on after a closing quote.

#include "text/grammar/token_masks.h"

#include <algorithm>
#include <optional>

namespace rushlight::grammar {
namespace {

using Node = TokenTrie::Node;
using Lane = Position::Lane;
using Bits = std::span<std::uint32_t>;
using Nodes = boost::container::small_vector<const Node*, 8>;
using Result = CharacterReader::Result;

// Walks a trie with one string's rule alone, and hands each node at which the string closes to `on_close`,
// with whether an escaped quote came before it.
template <class OnClose>
class StringWalk {
 public:
  StringWalk(const Position& position, const Lane& lane, const TokenTrie& trie, Bits mask, OnClose on_close)
      : rule_(*lane.string),
        spelling_(position.spelling(lane)),
        start_{position.reader(), lane.state, position.length()},
        trie_(trie),
        mask_(mask),
        on_close_(on_close) {}

  void from(const Node& node) { walk(node, start_); }

 private:
  struct State {
    CharacterReader reader;
    int state;
    int length;
    bool after_quote = false;
  };

  void walk(const Node& node, const State& from) {
    for (const Node& child : trie_.children(node)) {
      State next = from;
      const Result result = next.reader.read(child.byte, spelling_ != Spelling::kBare);
      if (result == Result::kInvalid) continue;
      if (result == Result::kClosingQuote) {
        if (rule_.may_end(from.state, from.length)) on_close_(child, from.after_quote);
        continue;
      }
      next.state = rule_.next(from.state, from.length, next.reader, spelling_);
      if (next.state == Automaton::kDead) continue;
      allow(mask_, trie_.tokens(child));
      if (child.child_count == 0) continue;
      next.length += result == Result::kCharacter;
      next.after_quote |= child.byte == '"';
      walk(child, next);
    }
  }

  const StringRule& rule_;
  Spelling spelling_;
  State start_;
  const TokenTrie& trie_;
  Bits mask_;
  OnClose on_close_;
};

// Calls `work` for one of each kind of the lanes that have a string's rule.
template <class Work>
void for_each_string_lane(const Position& position, Work work) {
  const std::span<const Lane> lanes = position.lanes();
  for (auto lane = lanes.begin(); lane != lanes.end(); ++lane) {
    const auto is_alike = [&](const Lane& other) { return lane->reads_like(other); };
    if (lane->string && std::none_of(lanes.begin(), lane, is_alike)) work(*lane);
  }
}

// Allows the tokens that follow a name. `closings` gets the nodes at which one is closed, since what may
// come after those is not what may come after any other string.
void follow_names(const Position& position, const TokenTrie& trie, const Node& node, Bits mask,
                  Nodes& closings) {
  const ByteSet bytes = position.name_bytes();
  if (bytes.none()) return;
  for (const Node& child : trie.children(node)) {
    if (!bytes[child.byte]) continue;
    const bool closes = child.byte == '"' && position.reader().is_between_characters();
    if (closes) closings.push_back(&child);
    Position next = position;
    if (!next.advance(child.byte)) continue;
    allow(mask, trie.tokens(child));
    if (child.child_count == 0) continue;
    closes ? allow_longer_tokens(next, trie, child, mask) : follow_names(next, trie, child, mask, closings);
  }
}

// The n for which the lane takes every plain token of up to n characters and no longer one, if there is one.
std::optional<int> plain_reach(const Position& position, const Lane& lane) {
  if (!position.reader().is_between_characters()) return std::nullopt;
  const Automaton& automaton = lane.string->automaton();
  const std::vector<int> symbols = automaton.alphabet().symbols(TokenIndex::plain_characters());
  std::vector<int> states = {lane.state};
  for (int reach = 0; reach < TokenIndex::kMaxPlainLength; ++reach) {
    std::vector<int> targets;
    for (const int state : states) {
      for (const int symbol : symbols) targets.push_back(automaton.moves(state)[symbol]);
    }
    put_in_order(targets);
    const auto viable = std::ranges::count_if(
        targets, [&](int target) { return lane.string->is_viable(target, position.length() + reach + 1); });
    if (viable == 0) return reach;
    if (viable < std::ssize(targets)) return std::nullopt;
    states = std::move(targets);
  }
  return TokenIndex::kMaxPlainLength;
}

std::shared_ptr<const StringTokens> string_tokens(const Position& position, const Lane& lane,
                                                  const TokenIndex& index) {
  const StringRule& rule = *lane.string;
  // A limit that no token can come near is as good as none.
  const int lacking = std::max(rule.min_length() - position.length(), 0);
  const int room = rule.max_length() - position.length();
  const bool has_room = room > index.longest_token + rule.longest_completion();
  const StringTokens::Key key = {
      rule.automaton().serial_number(),    static_cast<std::uint64_t>(lane.state),
      position.reader().summary(),         static_cast<std::uint64_t>(position.spelling(lane)),
      static_cast<std::uint64_t>(lacking), static_cast<std::uint64_t>(has_room ? kNoLimit : room)};
  if (auto known = index.strings.find(key)) return known;

  const std::optional<int> reach = plain_reach(position, lane);
  const TokenTrie& trie = reach ? index.not_plain : index.all;
  auto tokens = std::make_shared<StringTokens>();
  tokens->inside = index.plain[reach.value_or(0)];
  StringWalk(position, lane, trie, tokens->inside, [&](const Node& quote, bool after_quote) {
    const std::span<const Token> closing = trie.tokens_under(quote);
    if (after_quote) {
      tokens->unusual.insert(tokens->unusual.end(), closing.begin(), closing.end());
    } else {
      tokens->closing.resize(index.mask_words);
      allow(tokens->closing, closing);
    }
  }).from(trie.root());
  index.strings.add(key, tokens, (tokens->inside.size() + tokens->closing.size()) * sizeof(std::uint32_t));
  return tokens;
}

void allow_in_string(const Position& position, const TokenPipeline& tokenizer, const TokenIndex& index,
                     Bits mask) {
  Nodes closings;
  follow_names(position, index.all, index.all.root(), mask, closings);
  for_each_string_lane(position, [&](const Lane& lane) {
    const std::shared_ptr<const StringTokens> tokens = string_tokens(position, lane, index);
    for (size_t word = 0; word < mask.size(); ++word) mask[word] |= tokens->inside[word];
    for (const Token& token : tokens->unusual) {
      if (Position(position).advance(TokenIndex::bytes(tokenizer, token))) allow(mask, {&token, 1});
    }
    if (tokens->closing.empty()) return;
    Mask fitting(mask.size());
    const TokenTrie& trie = index.after_quote;
    allow(fitting, trie.tokens(trie.root()));
    allow_longer_tokens(position.after_string(lane), trie, trie.root(), fitting);
    for (const Node* closing : closings) {
      for (const Token token : index.all.tokens_under(*closing)) fitting[token / 32] &= ~(1U << (token % 32));
    }
    for (size_t word = 0; word < mask.size(); ++word) mask[word] |= fitting[word] & tokens->closing[word];
  });
}

}  // namespace

void allow_longer_tokens(const Position& position, const TokenTrie& trie, const Node& node, Bits mask) {
  if (position.is_in_string()) {
    Nodes closings;
    follow_names(position, trie, node, mask, closings);
    for_each_string_lane(position, [&](const Lane& lane) {
      std::optional<Position> after;
      StringWalk(position, lane, trie, mask, [&](const Node& quote, bool) {
        if (std::ranges::find(closings, &quote) != closings.end()) return;
        allow(mask, trie.tokens(quote));
        if (quote.child_count == 0) return;
        if (!after) after = position.after_string(lane);
        allow_longer_tokens(*after, trie, quote, mask);
      }).from(node);
    });
    return;
  }
  const ByteSet bytes = position.likely_bytes();
  for (const Node& child : trie.children(node)) {
    if (!bytes[child.byte]) continue;
    Position next = position;
    if (!next.advance(child.byte)) continue;
    allow(mask, trie.tokens(child));
    if (child.child_count > 0) allow_longer_tokens(next, trie, child, mask);
  }
}

void allow_tokens(const Position& position, const TokenPipeline& tokenizer, const TokenIndex& index,
                  bool drops_space, Bits mask) {
  const TokenTrie& trie = index.all;
  position.is_in_string() ? allow_in_string(position, tokenizer, index, mask)
                          : allow_longer_tokens(position, trie, trie.root(), mask);
  const Node* space = drops_space ? trie.child(trie.root(), ' ') : nullptr;
  if (!space) return;
  for (const Token token : trie.tokens_under(*space)) mask[token / 32] &= ~(1U << (token % 32));
  allow(mask, trie.tokens(*space));
  allow_longer_tokens(position, trie, *space, mask);
}

}  // namespace rushlight::grammar
