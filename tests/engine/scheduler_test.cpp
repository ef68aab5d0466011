#include "engine/scheduler.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "base/hash.h"

namespace rushlight {
namespace {

// Stands in for a model. A position's "key" is a hash of its token and of all that it saw, kept in real
// pages and states, and its one logit is a hash of those. So any wrong, stale or missing entry shows.
class HashModel {
 public:
  explicit HashModel(CacheShape shape) : shape_(std::move(shape)) {}

  Rows forward(const Batch& batch) {
    logits_.clear();
    for (const Batch::Sequence& sequence : batch.sequences) {
      for (int index = 0; index < sequence.rows; ++index) {
        const std::uint64_t hash =
            step(sequence, batch.tokens[sequence.first_row + index], sequence.first_position + index);
        if (index >= sequence.rows - sequence.outputs) {
          logits_.push_back(static_cast<float>(hash % (1 << 20)));
        }
      }
    }
    return {logits_.data(), static_cast<int>(logits_.size()), 1, 1};
  }

 private:
  std::uint64_t step(const Batch::Sequence& sequence, Token token, int position) const {
    std::uint64_t hash = mix_bits(2 * token + (sequence.long_rope ? 1 : 0));
    if (auto* state = reinterpret_cast<std::uint64_t*>(sequence.state)) {
      hash = *state = mix_bits(hash + (position > 0 ? *state : 0));
    }
    for (size_t group = 0; group < shape_.groups.size(); ++group) {
      const auto key = [&](int at) -> std::uint64_t& {
        return reinterpret_cast<std::uint64_t*>(
            sequence.pages[group][at / kPageTokens].get())[at % kPageTokens];
      };
      key(position) = hash;
      for (int at = Attention{.window = shape_.groups[group].window}.first_visible(position); at < position;
           ++at)
        hash = hash * 31 + key(at);
    }
    return mix_bits(hash);
  }

  CacheShape shape_;
  std::vector<float> logits_;
};

// Mostly counts in a cycle, which can be guessed, and now and then does not.
class RecordingJob final : public Job {
 public:
  RecordingJob(std::vector<Token> tokens, int reply_tokens) {
    prompt = std::move(tokens);
    longest = static_cast<int>(prompt.size()) + reply_tokens;
    fork_point = std::max(0, static_cast<int>(prompt.size()) - 3);
  }

  std::optional<Token> choose(std::span<const float> logits) override {
    seen.push_back(logits[0]);
    const auto hash = static_cast<int>(logits[0]);
    reply.push_back(hash % 12 == 0 ? hash / 12 % 7 : ((reply.empty() ? 0 : reply.back()) + 1) % 7);
    return std::ssize(prompt) + std::ssize(reply) < longest ? std::optional(reply.back()) : std::nullopt;
  }
  void end(std::exception_ptr error) noexcept override { endings += error ? 100 : 1; }

  std::vector<float> seen;
  std::vector<Token> reply;
  int endings = 0;
};

constexpr size_t kPage = kPageTokens * sizeof(std::uint64_t);
const CacheShape kDense = {.groups = {{0, kPage}}};
const CacheShape kWindowed = {.groups = {{20, kPage + 8}, {0, kPage}}};
const CacheShape kHybrid = {.groups = {{0, kPage}}, .state_bytes = 700};
const CacheShape kLongRope = {.groups = {{70, kPage}}, .short_rope_length = 100};

class Harness {
 public:
  Harness(const CacheShape& shape, Scheduler::Limits limits)
      : model_(shape),
        scheduler_(shape, limits,
                   {std::bind_front(&Harness::allocate, this),
                    [](std::byte* out, const std::byte* in, size_t bytes) { std::memcpy(out, in, bytes); }}) {
  }

  Scheduler& scheduler() { return scheduler_; }
  size_t peak_bytes() const { return peak_bytes_; }

  std::shared_ptr<RecordingJob> add(std::vector<Token> prompt, int reply_tokens, std::string key = "") {
    auto job = std::make_shared<RecordingJob>(std::move(prompt), reply_tokens);
    job->cache_key = std::move(key);
    scheduler_.add(job);
    return job;
  }

  // Returns the rows computed. A row costs `row_cost` of a step's fixed part.
  int step(double row_cost = 0.1) {
    const Batch& batch = scheduler_.plan();
    if (batch.rows() > 0) scheduler_.commit(model_.forward(batch), 1 + row_cost * batch.rows());
    EXPECT_TRUE(batch.rows() > 0 || scheduler_.idle());
    return batch.rows();
  }

  int run(double row_cost = 0.1) {
    int steps = 0;
    while (step(row_cost) > 0) ++steps;
    return steps;
  }

 private:
  Memory allocate(size_t bytes) {
    peak_bytes_ = std::max(peak_bytes_, held_bytes_ += bytes);
    return {new std::byte[bytes](), [this, bytes](const std::byte* block) {
              held_bytes_ -= bytes;
              delete[] block;
            }};
  }

  size_t held_bytes_ = 0;
  size_t peak_bytes_ = 0;
  HashModel model_;
  Scheduler scheduler_;
};

constexpr Scheduler::Limits kRoomy = {.memory = 1 << 20, .kept_memory = 1 << 20};

std::vector<float> alone(const CacheShape& shape, const RecordingJob& job) {
  Harness harness(shape, {.memory = 1 << 20, .prefix_cache = false, .draft = false});
  const auto lone = harness.add(job.prompt, job.longest - static_cast<int>(job.prompt.size()));
  harness.run();
  return lone->seen;
}

std::vector<Token> counting(int length, int from = 0) {
  std::vector<Token> tokens(length);
  for (Token& token : tokens) token = from++;
  return tokens;
}

TEST(Scheduler, EveryReplyEqualsTheSameRequestAlone) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](size_t limit) { return static_cast<int>(random() % limit); };
    const CacheShape shape = std::array{kDense, kWindowed, kHybrid, kLongRope}[seed % 4];
    const size_t memory = kPage * (8 + below(30));
    Harness harness(shape, {.memory = memory,
                            .kept_memory = memory / (1 + below(2)),
                            .rows = 5 + below(100),
                            .outputs = 2 + below(30)});
    const int longest = harness.scheduler().longest_sequence(260);
    std::vector<std::shared_ptr<RecordingJob>> jobs;
    while (jobs.size() < 14) {
      std::vector<Token> prompt;
      if (!jobs.empty() && below(3) > 0) {  // It goes on from, or parts from, an earlier one.
        const RecordingJob& earlier = *jobs[below(jobs.size())];
        prompt = earlier.prompt;
        prompt.insert(prompt.end(), earlier.reply.begin(), earlier.reply.end());
        if (below(2) == 0) prompt.resize(below(2) == 0 ? earlier.fork_point : below(prompt.size()));
      }
      for (int extra = 1 + below(90); extra > 0; --extra) prompt.push_back(below(7));
      prompt.resize(std::min<size_t>(prompt.size(), longest - 1));
      jobs.push_back(harness.add(prompt, std::min(1 + below(80), longest - static_cast<int>(prompt.size()))));
      for (int steps = below(25); steps > 0; --steps) harness.step();
      if (below(6) == 0) jobs[below(jobs.size())]->cancelled = true;
    }
    harness.run();

    EXPECT_LE(harness.peak_bytes(), memory);
    for (const auto& job : jobs) {
      std::vector<float> expected = alone(shape, *job);
      if (job->cancelled) expected.resize(job->seen.size());
      ASSERT_EQ(job->seen, expected) << "seed " << seed;
      ASSERT_EQ(job->endings, 1) << "seed " << seed;
    }
  }
}

TEST(Scheduler, TheNextTurnResumesWhereTheLastMessageEnded) {
  for (const CacheShape& shape : {kDense, kWindowed, kHybrid}) {
    Harness harness(shape, kRoomy);
    const auto first = harness.add(counting(500), 150);
    harness.run();
    std::vector<Token> rewritten = counting(first->fork_point);
    rewritten.resize(600, 1);
    const auto second = harness.add(rewritten, 1);
    const auto stranger = harness.add(rewritten, 1, "another key");
    harness.run();
    EXPECT_EQ(second->cached_tokens, first->fork_point);
    EXPECT_EQ(stranger->cached_tokens, 0);
  }
}

TEST(Scheduler, AStartThatTwoPromptsShareIsKeptForTheThird) {
  for (const CacheShape& shape : {kWindowed, kHybrid}) {
    Harness harness(shape, kRoomy);
    std::shared_ptr<RecordingJob> last;
    for (const Token filler : {1, 2, 3}) {
      std::vector<Token> prompt = counting(150);
      prompt.resize(700, filler);
      last = harness.add(prompt, 2);
      harness.run();
    }
    EXPECT_EQ(last->cached_tokens, 150);
  }
}

TEST(Scheduler, ATurnResumesEvenWithNoRoomForACopy) {
  Harness harness(kHybrid, {.memory = 4 * kPage + kHybrid.state_bytes, .kept_memory = 1 << 20});
  const auto first = harness.add(counting(200), 1);
  harness.run();
  const auto second = harness.add(counting(230), 1);
  harness.run();
  EXPECT_EQ(second->cached_tokens, 200);
  EXPECT_EQ(second->seen, alone(kHybrid, *second));
}

TEST(Scheduler, TheLeastRecentlyUsedPrefixGoesFirst) {
  Harness harness(kDense, {.memory = 7 * kPage, .kept_memory = 7 * kPage});
  const auto cached = [&](int from) {
    const auto job = harness.add(counting(100, from), 1);
    harness.run();
    return job->cached_tokens;
  };
  for (const int from : {0, 1000, 2000, 0, 3000}) cached(from);
  EXPECT_EQ(cached(0), 99);
  EXPECT_EQ(cached(1000), 0);
}

TEST(Scheduler, AWindowHoldsOnlyItsPages) {
  Harness harness({.groups = {{64, kPage}}}, {.memory = 1 << 20, .rows = 64, .prefix_cache = false});
  harness.add(counting(3000), 1000);
  harness.run();
  EXPECT_LE(harness.peak_bytes(), 3 * kPage);
}

TEST(Scheduler, RepliesShareStepsAndALongPromptDoesNotStallThem) {
  Harness harness(kDense, {.memory = 1 << 20, .draft = false});
  const auto one = harness.add({1}, 200);
  harness.add({2}, 200);
  for (int step = 0; step < 5; ++step) EXPECT_EQ(harness.step(), 2);
  const auto late = harness.add(counting(4000), 1);
  while (late->endings == 0) {
    const size_t before = one->reply.size();
    ASSERT_LT(1 + 0.1 * harness.step(), 10 * 1.1);
    ASSERT_EQ(one->reply.size(), before + 1);
  }
}

TEST(Scheduler, CancellingTakesOneStepEvenInAPrompt) {
  Harness harness(kDense, kRoomy);
  const auto job = harness.add(counting(4000), 10);
  harness.step();
  job->cancelled = true;
  EXPECT_EQ(harness.step(), 0);
  EXPECT_EQ(job->endings, 1);
}

TEST(Scheduler, GuessesAreTakenOnlyWhereRowsAreCheap) {
  const auto steps = [](double row_cost) {
    Harness harness(kDense, kRoomy);
    harness.add({1}, 600);
    return harness.run(row_cost);
  };
  EXPECT_LT(steps(0.02), 150);
  EXPECT_GT(steps(50), 2 * steps(0.02));
}

TEST(Scheduler, TokensThatAJobExpectsShareSteps) {
  // No token comes twice, so nothing else could guess them.
  struct ForcedJob final : Job {
    std::optional<Token> choose(std::span<const float>) override {
      return ++last < longest ? std::optional(last) : std::nullopt;
    }
    std::vector<Token> expected(int most) const override { return counting(most, last + 1); }
    void end(std::exception_ptr) noexcept override {}

    Token last = 0;
  };
  const auto job = std::make_shared<ForcedJob>();
  job->prompt = {0};
  job->longest = 200;
  Harness harness(kDense, kRoomy);
  harness.scheduler().add(job);
  EXPECT_LT(harness.run(), 50);
  EXPECT_EQ(job->last, 200);
}

TEST(Drafter, GoesOnCopyingAfterAReplacedToken) {
  Drafter drafter(1);
  drafter.guess(std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1, 2, 3, 4, 5, 6, 99}, {}, {}, 2);
  ASSERT_EQ(drafter.guesses().size(), 2);
  EXPECT_EQ(drafter.guesses()[0].token, 8);
  EXPECT_EQ(drafter.guesses()[1].token, 9);
}

TEST(Drafter, WhatOneScopeTeachesNeverReachesAnother) {
  Successors successors;
  Drafter teacher(1);
  for (int round = 0; round < 3; ++round) teacher.observe(std::vector{5, 6, 7}, successors);
  for (const int scope : {1, 2}) {
    Drafter pupil(scope);
    pupil.guess(std::vector{5, 6}, {}, successors, 4);
    EXPECT_EQ(pupil.guesses().size(), scope == 1 ? 1 : 0);
  }
}

}  // namespace
}  // namespace rushlight
