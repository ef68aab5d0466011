#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "rushlight/types.h"

// Guesses at a reply's next tokens, with no second model. A step checks them all at once and keeps those
// that the sampler would have chosen anyway, so a guess can change the speed but never the reply.
namespace rushlight {

constexpr int kMaxDraft = 24;

// What models have written after each token and each pair of tokens. It has a fixed size, and a scope
// is part of every key, so what one scope teaches never reaches another.
class Successors {
 public:
  struct Entry {
    std::uint64_t key = 0;
    Token token = 0;
    int streak = 0;  // Up with each confirmation, and down with each miss.
  };

  // `context` is the one or two tokens before.
  void learn(std::uint64_t scope, std::span<const Token> context, Token next);
  const Entry* find(std::uint64_t scope, std::span<const Token> context) const;

 private:
  std::vector<Entry> entries_;
};

// One sequence's guesses, and its record of how often each kind of guess came true.
class Drafter {
 public:
  struct Guess {
    Token token;
    int kind;
    float chance;  // That this guess and all before it come true.
  };

  explicit Drafter(std::uint64_t scope) : scope_(scope) {}

  // Replaces the guesses with up to `most` that follow `tokens`. What the job `expected` comes first.
  void guess(std::span<const Token> tokens, std::span<const Token> expected, const Successors& successors,
             int most);
  const std::vector<Guess>& guesses() const { return guesses_; }
  // `tokens` has just gained its last. It costs nothing to learn from a guess that was never checked.
  void observe(std::span<const Token> tokens, Successors& successors);

 private:
  static constexpr int kKinds = 13;

  float chance_of(int kind) const;

  std::uint64_t scope_;
  std::vector<Guess> guesses_;
  size_t confirmed_ = 0;
  std::array<float, kKinds> hits_{};
  std::array<float, kKinds> tries_{};
};

}  // namespace rushlight
