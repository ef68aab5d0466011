#include "base/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>
#include <vector>

#include "base/error.h"
#include "support/errors.h"

namespace rushlight {
namespace {

bool visits_each_index_once(int threads, int count) {
  std::vector<std::atomic<int>> visits(count);
  parallel_for(threads, count, [&](int index) { ++visits[index]; });
  return std::ranges::all_of(visits, [](const std::atomic<int>& times) { return times == 1; });
}

TEST(ThreadPool, VisitsEachIndexOnceFromSeveralCallers) {
  const auto call = [](unsigned seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 500; ++round) {
      EXPECT_TRUE(
          visits_each_index_once(static_cast<int>(1 + random() % 5), static_cast<int>(random() % 100)));
    }
  };
  const std::jthread other(call, 1);
  call(2);
}

TEST(ThreadPool, PassesAnErrorOnAndStaysUsable) {
  const auto work = [](int index) {
    if (index == 77) fail("at {}", index);
  };
  EXPECT_EQ(error_of([&] { parallel_for(3, 100, work); }), "at 77");
  EXPECT_TRUE(visits_each_index_once(3, 100));
}

}  // namespace
}  // namespace rushlight
