#include "base/utf8.h"

#include <gtest/gtest.h>

#include <random>

namespace rushlight {
namespace {

TEST(Utf8Stream, HoldsACharacterUntilItIsWhole) {
  Utf8Stream stream;
  EXPECT_EQ(stream.push("\xE6\xAD"), "");
  EXPECT_EQ(stream.push("\xAA"), "歪");
  EXPECT_EQ(stream.push("a\xF0\x9F"), "a");
  EXPECT_EQ(stream.finish(), "\uFFFD");
}

// The example of "U+FFFD Substitution of Maximal Subparts" in chapter 3 of the Unicode standard.
TEST(Utf8Stream, ReplacesMaximalSubparts) {
  EXPECT_EQ(repair_utf8("\x61\xF1\x80\x80\xE1\x80\xC2\x62\x80\x63\x80\xBF\x64"),
            "a\uFFFD\uFFFD\uFFFDb\uFFFDc\uFFFD\uFFFDd");
}

TEST(Utf8Stream, GivesTheSameTextWhereverThePiecesBreak) {
  constexpr std::string_view kBytes = "a\x80\x9F\xA0\xBF\xC2\xE0\xE6\xED\xF0\xF4\xFF";
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    Utf8Stream stream;
    std::string bytes;
    std::string text;
    for (int piece = 0; piece < 5; ++piece) {
      const size_t start = bytes.size();
      for (size_t left = random() % 4; left > 0; --left) bytes += kBytes[random() % kBytes.size()];
      const std::string delivered = stream.push(std::string_view(bytes).substr(start));
      ASSERT_EQ(valid_utf8_prefix(delivered), delivered.size());
      text += delivered;
    }
    ASSERT_EQ(text + stream.finish(), repair_utf8(bytes));
  }
}

}  // namespace
}  // namespace rushlight
