#include "engine/sampler.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/errors.h"

namespace rushlight {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

const std::vector<float> kLogits = {std::log(0.1F), std::log(0.4F), std::log(0.05F), std::log(0.3F),
                                    std::log(0.15F)};

class OnlyFrom final : public TokenFilter {
 public:
  explicit OnlyFrom(std::uint32_t allowed) : allowed_(allowed) {}

  bool allows(Token token) const override { return allowed_ >> token & 1; }
  void fill_mask(std::span<std::uint32_t> mask) const override {
    mask[0] = allowed_;
    ++masks;
  }

  mutable int masks = 0;

 private:
  std::uint32_t allowed_;
};

Token choose(Sampler& sampler, const std::vector<float>& logits, const TokenFilter* filter = nullptr) {
  const Token token = sampler.propose(logits, filter);
  sampler.record(token);
  return token;
}

std::vector<double> frequencies(const Sampling& sampling, const TokenFilter* filter = nullptr) {
  constexpr int kDraws = 20000;
  Sampler sampler(sampling, {});
  std::vector<double> shares(kLogits.size());
  for (int draw = 0; draw < kDraws; ++draw) shares[choose(sampler, kLogits, filter)] += 1.0 / kDraws;
  return shares;
}

auto near(const std::vector<double>& shares) { return Pointwise(DoubleNear(0.012), shares); }

std::vector<Token> choices(Sampling sampling, const std::vector<Token>& prompt,
                           const std::vector<float>& logits, int count) {
  Sampler sampler(std::move(sampling), prompt);
  std::vector<Token> tokens(count);
  for (Token& token : tokens) token = choose(sampler, logits);
  return tokens;
}

TEST(Sampler, DrawsFromTheDistributionThatTheOptionsDefine) {
  EXPECT_THAT(frequencies({}), near({0.1, 0.4, 0.05, 0.3, 0.15}));
  EXPECT_THAT(frequencies({.temperature = 0.5}), near({0.035, 0.561, 0.009, 0.316, 0.079}));
  EXPECT_THAT(frequencies({.temperature = 0}), near({0, 1, 0, 0, 0}));
  EXPECT_THAT(frequencies({.top_k = 2}), near({0, 0.571, 0, 0.429, 0}));
  EXPECT_THAT(frequencies({.top_p = 0.75}), near({0, 0.471, 0, 0.353, 0.176}));
  EXPECT_THAT(frequencies({.top_p = 0}), near({0, 1, 0, 0, 0}));
  EXPECT_THAT(frequencies({.min_p = 0.2F}), near({0.105, 0.421, 0, 0.316, 0.158}));
  // Top-p counts within what top-k leaves: 0.7 / 0.85 is enough.
  EXPECT_THAT(frequencies({.top_k = 3, .top_p = 0.8F}), near({0, 0.571, 0, 0.429, 0}));
  EXPECT_THAT(frequencies({.logit_bias = {{1, -INFINITY}, {2, std::log(9.0F)}}}),
              near({0.1, 0, 0.45, 0.3, 0.15}));
}

TEST(Sampler, RepetitionPenaltyCountsThePromptAndScalesEitherSign) {
  EXPECT_THAT(choices({.temperature = 0, .repetition_penalty = 2}, {0}, {4, 3, 1.75}, 3),
              ElementsAre(1, 0, 0));
  EXPECT_THAT(choices({.temperature = 0, .repetition_penalty = 2}, {0}, {-2, -3, -5}, 2), ElementsAre(1, 0));
}

TEST(Sampler, RepetitionPenaltyForgetsWhatLeavesItsWindow) {
  const auto within = [](int window) {
    return choices({.temperature = 0, .repetition_penalty = 2, .repetition_window = window}, {0, 1},
                   {4, 3, 2.5}, 4);
  };
  EXPECT_THAT(within(0), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(within(1), ElementsAre(0, 1, 0, 1));
  EXPECT_THAT(within(2), ElementsAre(2, 0, 1, 2));
}

TEST(Sampler, AFilterLeavesTheOddsAmongWhatItAllows) {
  const OnlyFrom rare(0b00101);
  EXPECT_THAT(frequencies({}, &rare), near({0.667, 0, 0.333, 0, 0}));
  EXPECT_THAT(frequencies({.top_k = 1}, &rare), near({1, 0, 0, 0, 0}));
  EXPECT_GT(rare.masks, 0);
  const OnlyFrom nothing(0);
  EXPECT_THAT(error_of([&] { frequencies({}, &nothing); }), testing::HasSubstr("leave no token"));
}

TEST(Sampler, NeedsNoMaskWhileTheModelKeepsToTheRules) {
  const OnlyFrom likely(0b11010);
  EXPECT_THAT(frequencies({}, &likely), near({0, 0.471, 0, 0.353, 0.176}));
  EXPECT_EQ(likely.masks, 0);
}

TEST(Sampler, PresenceAndFrequencyCountOnlyTheReply) {
  EXPECT_THAT(choices({.temperature = 0, .presence_penalty = 1}, {0}, {3, 2.5, 0}, 4),
              ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(choices({.temperature = 0, .frequency_penalty = 1}, {0}, {3, 1.5, 0}, 4),
              ElementsAre(0, 0, 1, 0));
}

TEST(Sampler, TheSeedDecides) {
  EXPECT_EQ(choices({.seed = 1}, {}, kLogits, 50), choices({.seed = 1}, {}, kLogits, 50));
  EXPECT_NE(choices({.seed = 1}, {}, kLogits, 50), choices({.seed = 2}, {}, kLogits, 50));
}

TEST(Sampler, RefusesLogitsThatAreNotNumbers) {
  EXPECT_THAT(error_of([] { choices({}, {}, {1, NAN, 2}, 1); }), testing::HasSubstr("not finite"));
}

TEST(Sampler, ReportsLogProbabilities) {
  const TokenLogprob found = measure_logprob(kLogits, 2, 2);
  EXPECT_NEAR(found.logprob, std::log(0.05), 1e-6);
  ASSERT_THAT(found.top, ElementsAre(testing::Field(&TokenLogprob::token_id, 1),
                                     testing::Field(&TokenLogprob::token_id, 3)));
  EXPECT_NEAR(found.top[1].logprob, std::log(0.3), 1e-6);
}

}  // namespace
}  // namespace rushlight
