#include "tasks/stop_strings.h"

#include <gtest/gtest.h>

#include <random>

namespace rushlight {
namespace {

TEST(StopStrings, NoPartOfAStopGetsThrough) {
  StopStrings stops({"END"});
  EXPECT_EQ(stops.push("one E"), "one ");
  EXPECT_EQ(stops.push("N"), "");
  EXPECT_EQ(stops.push("D two"), "");
  EXPECT_TRUE(stops.stopped());
  EXPECT_EQ(stops.finish(), "");
}

TEST(StopStrings, HeldTextIsReleasedAtTheEnd) {
  StopStrings stops({"END"});
  EXPECT_EQ(stops.push("THE E"), "THE ");
  EXPECT_EQ(stops.push("N"), "");
  EXPECT_FALSE(stops.stopped());
  EXPECT_EQ(stops.finish(), "EN");
}

TEST(StopStrings, AgreesWithAPlainSearchWhereverThePiecesBreak) {
  std::mt19937 random(1);
  const auto word = [&](size_t length) {
    std::string letters(length, 'a');
    for (char& letter : letters) letter = "ab"[random() % 2];
    return letters;
  };
  for (int round = 0; round < 3000; ++round) {
    const std::vector<std::string> list = {word(2 + random() % 6), word(4 + random() % 4)};
    StopStrings stops(list);
    std::string text;
    std::string passed;
    for (int count = 0; count < 8; ++count) {
      const std::string piece = word(random() % 4);
      text += piece;
      passed += stops.push(piece);
    }
    std::pair<size_t, size_t> first = {std::string::npos, std::string::npos};  // By its end, then its start.
    for (const std::string& stop : list) {
      if (const size_t at = text.find(stop); at != std::string::npos) {
        first = std::min(first, {at + stop.size(), at});
      }
    }
    ASSERT_EQ(passed + stops.finish(), text.substr(0, first.second));
  }
}

}  // namespace
}  // namespace rushlight
