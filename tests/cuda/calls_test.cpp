// Which calls of CUDA the back end makes, as the shim counts them.

#include <gmock/gmock.h>

#include "cuda/gpu.h"
#include "cuda/random_model.h"
#include "shim/runtime.h"

namespace rushlight {
namespace {

using shim::counts;

class Calls : public testing::Test {
 protected:
  shim::Counts before_ = counts;
  std::unique_ptr<Backend> gpu_ = make_gpu_backend();
  std::optional<Streams> streams_{std::in_place, random_checkpoint(kTinyShape, WeightType::kQ4_K), *gpu_, 1};
};

TEST_F(Calls, LoadingDoesNotTouchTheGpu) {
  EXPECT_EQ(counts.contexts, before_.contexts);
  streams_->feed({1});
  EXPECT_EQ(counts.contexts, before_.contexts + 1);
}

TEST_F(Calls, OneGraphDecodesEveryTokenOnEveryPage) {
  streams_->feed(std::vector<Token>(kPageTokens - 5, 1));
  EXPECT_GT(counts.dense_products, before_.dense_products);
  for (const Token token : {2, 3, 4}) streams_->feed({token});
  const shim::Counts warm = counts;
  for (const Token token : {5, 6, 7, 8, 9}) streams_->feed({token});
  EXPECT_EQ(counts.captures, before_.captures + 1);
  EXPECT_EQ(counts.replays, warm.replays + 5);
  EXPECT_EQ(counts.kernels, warm.kernels);
}

TEST_F(Calls, AllMemoryGoesBack) {
  streams_->feed({1, 2, 3});
  EXPECT_GT(counts.bytes, before_.bytes + streams_->info().weight_bytes);
  streams_.reset();
  gpu_.reset();
  EXPECT_EQ(counts.bytes, before_.bytes);
}

TEST_F(Calls, MemoryOutlastsTheLaunchesThatUseIt) {
  const auto rows_in = [](const Memory& memory) {
    return Rows{reinterpret_cast<float*>(memory.get()), 1, 1};
  };
  const Memory out = gpu_->allocate(sizeof(float));
  {
    const Memory in = gpu_->allocate(sizeof(float));
    gpu_->upload(rows_in(in), std::array{5.0F}.data());
    gpu_->clamp(rows_in(out), rows_in(in), 0, 4);
  }
  EXPECT_EQ(*gpu_->download(rows_in(out)).data, 4);
}

TEST(Speeds, AreMeasuredForBothTypes) {
  testing::internal::CaptureStdout();
  print_speeds({1, 256, 256, 1, 1, 256, 32}, 4, 1);
  EXPECT_THAT(testing::internal::GetCapturedStdout(), testing::ContainsRegex("Q4_K_M . [0-9].*BF16 . [0-9]"));
}

}  // namespace
}  // namespace rushlight
