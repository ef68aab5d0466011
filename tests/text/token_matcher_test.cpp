#include "text/grammar/token_matcher.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/temporary_folder.h"
#include "text/tokenizer/pipeline.h"

namespace rushlight {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

enum : Token { kA, kB, kC, kAb, kAbc, kCa };

TokenMatcher matcher_for(const Grammar& grammar) {
  const TemporaryFolder folder;
  folder.write("tokenizer.json", R"({"decoder": {"type": "Fuse"}, "model": {"type": "BPE", "merges": [],
      "vocab": {"a": 0, "b": 1, "c": 2, "ab": 3, "abc": 4, "ca": 5}}})");
  return {grammar, TokenPipeline::load(folder.path())};
}

TEST(TokenMatcher, ForcesTheLongestTokens) {
  const TokenMatcher matcher = matcher_for(Grammar::regex("abcabb"));
  EXPECT_THAT(matcher.forced_tokens(8), ElementsAre(kAbc, kAb, kB));
  EXPECT_THAT(matcher.forced_tokens(1), ElementsAre(kAbc));
}

TEST(TokenMatcher, ForcesNoTokenThatALongerOneCouldReplace) {
  EXPECT_THAT(matcher_for(Grammar::regex("bab[ac]")).forced_tokens(8), ElementsAre(kB));
  EXPECT_THAT(matcher_for(Grammar::regex("bab[ab]")).forced_tokens(8), ElementsAre(kB, kAb));
}

TEST(TokenMatcher, ForcesNothingWhereTheTextMayEnd) {
  EXPECT_THAT(matcher_for(Grammar::regex("b?")).forced_tokens(8), IsEmpty());
}

TEST(TokenMatcher, TakesBytesInAnyPiecesAndStaysPutAtWrongOnes) {
  TokenMatcher matcher = matcher_for(Grammar::choices({"é", "éa"}));
  EXPECT_TRUE(matcher.advance_bytes("\xC3"));
  EXPECT_FALSE(matcher.is_complete());
  EXPECT_FALSE(matcher.advance_bytes("\xA9!"));
  EXPECT_TRUE(matcher.advance_bytes("\xA9"));
  EXPECT_TRUE(matcher.is_complete());
  EXPECT_FALSE(matcher.is_finished());
  matcher.advance(kA);
  EXPECT_TRUE(matcher.is_finished());
}

TEST(TokenMatcher, ClearsTheRestOfALongMaskAndRefusesAShortOne) {
  const TokenMatcher matcher = matcher_for(Grammar::regex("ab?"));
  std::vector<std::uint32_t> mask(2, ~0U);
  matcher.fill_mask(mask);
  EXPECT_THAT(mask, ElementsAre(1U << kA | 1U << kAb, 0U));
  EXPECT_THAT(error_of([&] { matcher.fill_mask({}); }), HasSubstr("needs 1 words"));
}

TEST(Grammar, AcceptsOnlyWellFormedUtf8) {
  const Grammar any = Grammar::regex("(?s).*");
  EXPECT_TRUE(any.accepts("\xC2\x80\xED\x9F\xBF\xF4\x8F\xBF\xBF"));
  for (const char* bytes : {"\x80", "\xC0\x80", "\xE0\x9F\xBF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xC3"}) {
    EXPECT_FALSE(any.accepts(bytes));
  }
}

}  // namespace
}  // namespace rushlight
