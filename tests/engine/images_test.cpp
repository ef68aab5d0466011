#include <gtest/gtest.h>

#include "engine/image_encoder.h"
#include "engine/scheduler.h"

namespace rushlight {
namespace {

constexpr Token kMarker = 9;

PromptImage shade(char value, int rows = 1, int columns = 0) {
  return {Image::from_rgb(1, 1, std::string(3, value)), rows, columns};
}

// Each image takes three pieces, and comes to 100 floats.
struct CountingEncoder : ImageEncoder {
  explicit CountingEncoder(int kept_images)
      : ImageEncoder(
            [this](const Image&) {
              ++begun;
              return [pieces = 0]() mutable {
                return ++pieces < 3 ? nullptr : std::make_shared<const std::vector<float>>(100);
              };
            },
            kept_images * 100 * sizeof(float)) {}

  void encode(PromptImage image, const std::string& key = "") {
    while (!image.encoded && !recall(image, key)) advance(image, key);
  }

  int begun = 0;
};

TEST(ImageEncoder, EncodesAnImageOnceForEachCacheKey) {
  CountingEncoder encoder(8);
  for (const char value : {'a', 'b', 'a', 'b'}) encoder.encode(shade(value));
  EXPECT_EQ(encoder.begun, 2);
  encoder.encode(shade('a'), "another key");
  EXPECT_EQ(encoder.begun, 3);
}

TEST(ImageEncoder, TheSameBytesInAnotherShapeAreAnotherImage) {
  CountingEncoder encoder(8);
  encoder.encode({Image::from_rgb(2, 1, "abcdef")});
  encoder.encode({Image::from_rgb(1, 2, "abcdef")});
  EXPECT_EQ(encoder.begun, 2);
}

TEST(ImageEncoder, ForgetsTheLeastRecentlyUsed) {
  CountingEncoder encoder(2);
  for (const char value : {'a', 'b', 'a', 'c', 'a'}) encoder.encode(shade(value));
  EXPECT_EQ(encoder.begun, 3);
  encoder.encode(shade('b'));
  EXPECT_EQ(encoder.begun, 4);
}

TEST(ImageEncoder, NeverFinishesOneImageWithAnothersPieces) {
  CountingEncoder encoder(2);
  PromptImage first = shade('a');
  PromptImage second = shade('b');
  for (PromptImage* image : {&first, &first, &second, &second}) encoder.advance(*image, "");
  EXPECT_FALSE(first.encoded || second.encoded);
}

// As get_rope_index in transformers gives them.
TEST(PromptImages, AGridTakesAsManyPlacesAsItsLongerSide) {
  const std::vector<Token> prompt = {1, 1, 9, 9, 9, 9, 9, 9, 1};
  const PromptImages images({shade('a', 6, 3)}, prompt, kMarker);
  EXPECT_EQ(images.place(1), (Place{1, 1, 1}));
  EXPECT_EQ(images.place(7), (Place{2, 3, 4}));
  EXPECT_EQ(images.place(20), (Place{17, 17, 17}));
}

// 40 tokens of text, an image of 100, and 5 more of text.
struct Question final : Job {
  explicit Question(char value, Token last = 1) {
    prompt.assign(145, 1);
    std::fill_n(prompt.begin() + 40, 100, kMarker);
    prompt.back() = last;
    images = {{shade(value, 100)}, prompt, kMarker};
    longest = 146;
  }
  std::optional<Token> choose(std::span<const float>) override { return std::nullopt; }
  void end(std::exception_ptr) noexcept override { ended = true; }

  bool ended = false;
};

class ImageSteps : public testing::Test {
 protected:
  // The rows of each step, until there is nothing to do without an image.
  std::vector<int> run() {
    std::vector<int> steps;
    for (int rows; (rows = scheduler_.plan().rows()) > 0;) {
      steps.push_back(rows);
      scheduler_.commit({logits_.data(), static_cast<int>(logits_.size()), 1, 1}, 1);
    }
    return steps;
  }

  std::shared_ptr<Question> ask(char value, Token last = 1) {
    auto job = std::make_shared<Question>(value, last);
    scheduler_.add(job);
    return job;
  }

  void encode_oldest() {
    scheduler_.wanted_images().at(0).image->encoded = std::make_shared<std::vector<float>>();
  }

  std::array<float, 8> logits_{};
  Scheduler scheduler_{{.groups = {{0, 64}}, .whole_images = true},
                       {.memory = 1 << 20, .kept_memory = 1 << 20, .rows = 64},
                       {allocate_pages, [](std::byte*, const std::byte*, size_t) {}}};
};

TEST_F(ImageSteps, APromptWaitsAtItsImageAndThenTakesItWhole) {
  const auto job = ask('a');
  EXPECT_EQ(run(), std::vector{40});
  encode_oldest();
  EXPECT_EQ(run(), (std::vector{100, 5}));
  EXPECT_TRUE(job->ended);
}

TEST_F(ImageSteps, OthersGoOnWhileAnImageIsEncoded) {
  const auto waiting = ask('a');
  const auto text = ask('a');
  text->images = {};
  run();
  EXPECT_TRUE(text->ended);
  EXPECT_FALSE(waiting->ended);
}

TEST_F(ImageSteps, AKeptPrefixServesOnlyTheSameImage) {
  ask('a');
  run();
  encode_oldest();
  run();
  const auto same = ask('a', 2);
  const auto other = ask('b');
  run();
  EXPECT_TRUE(same->ended);
  EXPECT_EQ(same->cached_tokens, 144);
  EXPECT_EQ(other->cached_tokens, 40);
  EXPECT_EQ(scheduler_.wanted_images().size(), 1);
}

}  // namespace
}  // namespace rushlight
