#include "engine/drafter.h"

#include <algorithm>
#include <bit>

#include "base/hash.h"

namespace rushlight {
namespace {

constexpr size_t kSuccessorSlots = 1 << 16;
constexpr int kMaxStreak = 3;
constexpr int kLongestMatch = 32;
constexpr float kHopeless = 0.05F;

// The kinds of guess: a copy of what followed an earlier match of 1, 2, 3, 4 to 7, 8 to 15 or more
// tokens; then a successor of one token, or of two, by its streak; then what a constraint
// forces. Each starts out with this chance.
constexpr float kPriors[] = {0.15F, 0.3F, 0.45F, 0.65F, 0.85F, 0.93F, 0.1F,
                             0.2F,  0.4F, 0.2F,  0.4F,  0.6F,  0.9F};
constexpr int kExpectedKind = 12;
constexpr float kPriorWeight = 5;  // In tries.
constexpr float kMemory = 0.97F;   // What each try leaves of the earlier ones.

int kind_of_match(int length) {
  return length < 4 ? length - 1
                    : std::min(5, static_cast<int>(std::bit_width(static_cast<unsigned>(length))));
}

int kind_of_successor(int context, int streak) { return 6 + (context - 1) * kMaxStreak + streak - 1; }

std::uint64_t key_of(std::uint64_t scope, std::span<const Token> context) {
  for (const Token token : context) scope = mix_bits(mix_bits(scope) + token);
  return scope;
}

struct Match {
  size_t end = 0;  // The tokens from here on followed it.
  int length = 0;
};

// How many tokens before `earlier` equal those before `later`.
int common_ending(std::span<const Token> tokens, std::ptrdiff_t earlier, std::ptrdiff_t later) {
  int length = 0;
  while (length < kLongestMatch && length < earlier &&
         tokens[earlier - 1 - length] == tokens[later - 1 - length])
    ++length;
  return length;
}

// The longest, and then latest, earlier occurrence of how `tokens` end. A scan takes microseconds.
// An edit replaces a token and goes on copying, so a long run before one difference counts for half.
Match longest_match(std::span<const Token> tokens) {
  Match best;
  const std::ptrdiff_t size = std::ssize(tokens);
  for (std::ptrdiff_t end = size - 1; end > 0 && best.length < kLongestMatch; --end) {
    const int exact = common_ending(tokens, end, size);
    const int before = common_ending(tokens, end - exact - 1, size - exact - 1);
    const int length = exact + (before >= 4 ? before / 2 : 0);
    if (length > best.length) best = {static_cast<size_t>(end), length};
  }
  return best;
}

}  // namespace

void Successors::learn(std::uint64_t scope, std::span<const Token> context, Token next) {
  entries_.resize(kSuccessorSlots);
  const std::uint64_t key = key_of(scope, context);
  Entry& entry = entries_[key % kSuccessorSlots];
  if (entry.key == key && entry.token == next) {
    entry.streak = std::min(entry.streak + 1, kMaxStreak);
  } else if (entry.key != key || --entry.streak <= 0) {
    entry = {key, next, 1};
  }
}

const Successors::Entry* Successors::find(std::uint64_t scope, std::span<const Token> context) const {
  const std::uint64_t key = key_of(scope, context);
  const Entry* entry = entries_.empty() ? nullptr : &entries_[key % kSuccessorSlots];
  return entry && entry->key == key && entry->streak > 0 ? entry : nullptr;
}

float Drafter::chance_of(int kind) const {
  return (hits_[kind] + kPriors[kind] * kPriorWeight) / (tries_[kind] + kPriorWeight);
}

void Drafter::guess(std::span<const Token> tokens, std::span<const Token> expected,
                    const Successors& successors, int most) {
  guesses_.clear();
  confirmed_ = 0;
  const auto token_at = [&](size_t at) {
    return at < tokens.size() ? tokens[at] : guesses_[at - tokens.size()].token;
  };
  Match match = longest_match(tokens);
  for (float chance = 1; std::ssize(guesses_) < most && chance > kHopeless;) {
    Guess best{.kind = -1};
    const auto consider = [&](Token token, int kind) {
      if (best.kind < 0 || chance_of(kind) > chance_of(best.kind)) best = {token, kind};
    };
    if (match.length > 0) consider(token_at(match.end), kind_of_match(match.length));
    const size_t length = tokens.size() + guesses_.size();
    const Token last_two[] = {token_at(std::max<size_t>(length, 2) - 2), token_at(length - 1)};
    for (const int context : {1, 2}) {
      if (const auto* entry = successors.find(scope_, std::span(last_two).last(context))) {
        consider(entry->token, kind_of_successor(context, entry->streak));
      }
    }
    if (guesses_.size() < expected.size()) best = {expected[guesses_.size()], kExpectedKind};
    if (best.kind < 0 || best.token < 0) return;  // No reply goes on with a part of an image.
    match = match.length > 0 && token_at(match.end) == best.token ? Match{match.end + 1, match.length + 1}
                                                                  : Match{};
    best.chance = chance *= chance_of(best.kind);
    guesses_.push_back(best);
  }
}

void Drafter::observe(std::span<const Token> tokens, Successors& successors) {
  const std::span<const Token> before = tokens.first(tokens.size() - 1);
  for (size_t context = 1; context <= std::min<size_t>(2, before.size()); ++context) {
    successors.learn(scope_, before.last(context), tokens.back());
  }
  if (confirmed_ >= guesses_.size()) return;
  const Guess& guess = guesses_[confirmed_];
  const bool hit = guess.token == tokens.back();
  hits_[guess.kind] = hits_[guess.kind] * kMemory + (hit ? 1 : 0);
  tries_[guess.kind] = tries_[guess.kind] * kMemory + 1;
  confirmed_ = hit ? confirmed_ + 1 : guesses_.size();
}

}  // namespace rushlight
