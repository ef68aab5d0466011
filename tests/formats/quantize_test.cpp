#include "formats/quantize.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "formats/dequantize.h"
#include "rushlight/error.h"

namespace rushlight {
namespace {

struct Case {
  WeightType type;
  double error;  // On normal weights, relative to their deviation.
};

class Quantizing : public testing::TestWithParam<Case> {
 protected:
  static std::vector<float> normal(size_t count, float deviation) {
    std::mt19937 random(1);
    std::normal_distribution<float> distribution(0, deviation);
    std::vector<float> values(count);
    for (float& value : values) value = distribution(random);
    return values;
  }

  static std::vector<float> round_trip(std::span<const float> values) {
    std::vector<std::byte> blocks(layout_of(GetParam().type).bytes_for(values.size()));
    quantize(GetParam().type, values, blocks.data());
    std::vector<float> restored(values.size());
    dequantize(GetParam().type, blocks.data(), restored);
    return restored;
  }

  static double relative_error(const std::vector<float>& values) {
    const std::vector<float> restored = round_trip(values);
    double errors = 0;
    double squares = 0;
    for (size_t index = 0; index < values.size(); ++index) {
      errors += std::pow(restored[index] - values[index], 2);
      squares += std::pow(values[index], 2);
    }
    return std::sqrt(errors / squares);
  }
};

TEST_P(Quantizing, KeepsNormalWeightsClose) {
  for (const float deviation : {0.001F, 0.02F, 100.0F}) {
    EXPECT_LT(relative_error(normal(1 << 14, deviation)), GetParam().error) << deviation;
  }
}

TEST_P(Quantizing, KeepsWeightsOfOneSignClose) {
  for (const float sign : {1.0F, -1.0F}) {
    std::vector<float> values = normal(1024, 1);
    for (float& value : values) value = sign * (3 + std::abs(value));
    EXPECT_LT(relative_error(values), GetParam().error) << sign;
  }
}

TEST_P(Quantizing, KeepsConstants) {
  for (const float constant : {0.0F, 1e-40F, -1e-20F, 0.37F, -0.37F, 1000.0F}) {
    for (const float value : round_trip(std::vector(256, constant))) {
      ASSERT_NEAR(value, constant, 0.002 * std::abs(constant) + 1e-7);
    }
  }
}

TEST_P(Quantizing, KeepsALoneWeightAmongZeros) {
  std::vector<float> values(256);
  values[77] = -3;
  EXPECT_LT(relative_error(values), 0.005);
}

TEST_P(Quantizing, DoesNotHideWhatIsNotFinite) {
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    std::vector<float> values = normal(256, 1);
    values[40] = bad;
    EXPECT_FALSE(std::isfinite(round_trip(values)[40])) << bad;
  }
}

TEST_P(Quantizing, GivesABlockTheSameCodesWhateverItsNeighbors) {
  const int size = layout_of(GetParam().type).values;
  const std::vector<float> values = normal(7 * size, 1);
  const std::vector<float> together = round_trip(values);
  for (int first = 0; first < 7 * size; first += size) {
    EXPECT_EQ(round_trip(std::span(values).subspan(first, size)),
              std::vector(&together[first], &together[first] + size));
  }
}

INSTANTIATE_TEST_SUITE_P(Types, Quantizing,
                         testing::Values(Case{WeightType::kQ4_K, 0.073}, Case{WeightType::kQ5_K, 0.037},
                                         Case{WeightType::kQ6_K, 0.018}, Case{WeightType::kQ5_0, 0.042},
                                         Case{WeightType::kQ5_1, 0.036}, Case{WeightType::kQ8_0, 0.006}),
                         [](const auto& test) { return std::string(layout_of(test.param.type).name); });

TEST(Quantize, RefusesOtherTypes) { EXPECT_THROW(quantize(WeightType::kQ2_K, {}, nullptr), Error); }

}  // namespace
}  // namespace rushlight
