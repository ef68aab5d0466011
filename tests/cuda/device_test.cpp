// What holds on any GPU, beyond the op suite.

#include <gmock/gmock.h>

#include "backend/cuda/products.h"
#include "backend/cuda/self_test.h"
#include "backend/fixture.h"
#include "cuda/gpu.h"
#include "cuda/random_model.h"
#include "rushlight/error.h"

namespace rushlight {
namespace {

using DenseTest = BackendTest;

// Rounding both sides to BF16 costs about 0.002.
TEST_P(DenseTest, MultipliesEveryWeightTypeOnTensorCores) {
  for (const BlockLayout& layout : kBlockLayouts) {
    const int columns = layout.quantized() ? 512 : 301;
    const std::vector parts = {random_tensor(layout.type, 45, columns),
                               random_tensor(layout.type, 3, columns)};
    const Vector bias = random_vector(48);
    Table input = random_table(cuda::kMostFusedTokens + 3, columns, 1e6);  // Beyond the range of halves.
    const auto run = [&](Backend& backend) {
      Table out(input.rows().count, 48);
      const Linear linear = {{backend.prepare(parts[0], {}), backend.prepare(parts[1], {})}, bias, 1e-6F};
      backend.gated_linear(out.rows(), input.rows(), linear, linear);
      backend.linear(out.rows(), input.rows(), linear, Write::kAdd);
      return out;
    };
    EXPECT_LT(run(*backend_).distance_from(run(*reference_)), 0.01) << layout.name;
  }
}

INSTANTIATE_TEST_SUITE_P(Levels, DenseTest, every_level(), level_name);

TEST(Gpu, PassesTheSelfTest) { EXPECT_NO_THROW(cuda::self_test(*make_gpu_backend())); }

TEST(Gpu, GoesOnAfterRunningOutOfMemory) {
  const auto gpu = make_gpu_backend();
  const Memory memory = gpu->allocate(2 * sizeof(float));
  const Rows rows = {reinterpret_cast<float*>(memory.get()), 1, 2, 2};
  gpu->upload(rows, std::array{3.0F, 4.0F}.data());
  EXPECT_THAT([&] { gpu->allocate(5'000'000'000'000); },
              testing::ThrowsMessage<Error>(testing::ContainsRegex(
                  "out of memory: 5000.00 GB more are needed, and .*B of its .*B are free")));
  gpu->gate(rows, rows, {}, Activation::kNone, 2, Write::kReplace);
  EXPECT_THAT(std::span(gpu->download(rows).data, 2), testing::ElementsAre(6, 8));
}

// Two replies, greedily, across the end of a page. `tokens` are followed if given, and otherwise filled in.
Table generate(Backend& backend, WeightType type, std::vector<Token>& tokens) {
  constexpr int kPrompt = kPageTokens - 4;
  constexpr int kSteps = 8;
  Streams streams(random_checkpoint(kTinyShape, type), backend, 2);
  std::vector<Token> next(2 * kPrompt);
  std::ranges::generate(next,
                        [random = std::mt19937()]() mutable { return random() % kTinyShape.vocabulary; });
  Table all(2 * kSteps, kTinyShape.vocabulary);
  for (int row = 0; row < 2 * kSteps;) {
    const Rows logits = streams.feed(std::exchange(next, {}));
    for (const float* own : {logits[0], logits[1]}) {
      if (std::ssize(tokens) == row) tokens.push_back(std::max_element(own, own + logits.width) - own);
      next.push_back(tokens[row]);
      std::copy_n(own, logits.width, all.rows()[row++]);
    }
  }
  return all;
}

TEST(Gpu, GeneratesAsTheReferenceDoes) {
  for (const auto& [type, tolerance] : {std::pair(WeightType::kBF16, 0.02), {WeightType::kQ4_K, 0.05}}) {
    std::vector<Token> tokens;
    const Table found = generate(*make_gpu_backend(), type, tokens);
    EXPECT_LT(found.distance_from(generate(*make_backend("reference", 1), type, tokens)), tolerance);
  }
}

TEST(Gpu, RepeatsBitForBit) {
  std::vector<Token> tokens;
  const Table first = generate(*make_gpu_backend(), WeightType::kQ8_0, tokens);
  EXPECT_TRUE(generate(*make_gpu_backend(), WeightType::kQ8_0, tokens) == first);
}

}  // namespace
}  // namespace rushlight
