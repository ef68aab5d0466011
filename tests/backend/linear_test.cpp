#include "backend/fixture.h"

namespace rushlight {
namespace {

class LinearTest : public BackendTest {
 protected:
  // A weight type's own arithmetic is exact; what is left is the rounding of the activations.
  static double tolerance(WeightType type) { return layout_of(type).quantized() ? 0.02 : 0.001; }

  static Table product(Backend& backend, const Tensor& weights, Table input,
                       std::optional<WeightType> quantize = {}) {
    Table out(input.rows().count, weights.rows());
    backend.linear(out.rows(), input.rows(), {.parts = {backend.prepare(weights, {.quantize = quantize})}},
                   Write::kReplace);
    return out;
  }
};

TEST_P(LinearTest, MatchesTheReferenceForEveryWeightType) {
  for (const BlockLayout& layout : kBlockLayouts) {
    const Tensor weights = random_tensor(layout.type, 77,
                                         layout.values == 256 ? 512
                                         : layout.quantized() ? 352
                                                              : 301);
    for (const int tokens : {1, 2, 3, 4, 5, 13}) {
      const Table input = random_table(tokens, weights.columns());
      EXPECT_LT(product(*backend_, weights, input).distance_from(product(*reference_, weights, input)),
                tolerance(layout.type))
          << layout.name << ", " << tokens << " tokens";
    }
  }
}

// Activations of one magnitude lose nothing in rounding, and push every partial sum to its bound.
TEST_P(LinearTest, NothingSaturatesOrIsRoundedInTheWeights) {
  for (const BlockLayout& layout : kBlockLayouts) {
    if (!layout.quantized()) continue;
    Tensor weights = random_tensor(layout.type, 64, 512);
    const std::vector<float> values = weights.to_floats();
    Table input(66, 512);
    for (int at = 0; at < 512; ++at) {
      for (int row = 0; row < 64; ++row) {
        input.rows()[row][at] = at % 2 == 0 ? std::copysign(1.0F, values[row * 512 + at]) : 0;
      }
      input.rows()[64][at] = 1;
      input.rows()[65][at] = -1;
    }
    const Linear linear{.parts = {backend_->prepare(weights, {})}};
    Table found(66, 64);
    for (const int first : {0, 22, 44}) {  // Few enough that a GPU multiplies integers too.
      backend_->linear(found.rows().slice(first, 22), input.rows().slice(first, 22), linear, Write::kReplace);
    }
    Table expected = product(*reference_, weights, input);
    EXPECT_LT(found.distance_from(expected), 0.009)
        << layout.name;  // Pairs may be halved: 63.5 rounds to 64.
    for (int row = 0; row < 64; ++row) {
      EXPECT_NEAR(found.rows()[row][row] / expected.rows()[row][row], 1, 3e-4) << layout.name;
    }
  }
}

TEST_P(LinearTest, ARowDoesNotDependOnItsBatchOrTheThreads) {
  const auto alone = make_tested_backend(GetParam(), 1);
  for (const BlockLayout& layout : kBlockLayouts) {
    const Tensor weights = random_tensor(layout.type, 40, 512);
    Table input = random_table(263, 512);
    const Linear linear{.parts = {alone->prepare(weights, {})}};
    Table in_parts(263, 40);
    for (int first = 0, count = 1; first < 263;
         first += count, count = std::min(count % 9 + 1, 263 - first)) {
      alone->linear(in_parts.rows().slice(first, count), input.rows().slice(first, count), linear,
                    Write::kReplace);
    }
    EXPECT_TRUE(alike(in_parts, product(*backend_, weights, input), 0.05)) << layout.name;
  }
}

TEST_P(LinearTest, QuantizesFloatWeightsAtLoad) {
  const Tensor weights = random_tensor(WeightType::kBF16, 50, 96);
  const Table input = random_table(3, 96);
  EXPECT_LT(product(*backend_, weights, input, WeightType::kQ8_0)
                .distance_from(product(*reference_, weights, input)),
            0.02);
  EXPECT_EQ(backend_->matrix_bytes(weights, {.quantize = WeightType::kQ8_0}), 64 * 3 * 34);
}

TEST_P(LinearTest, StacksMixedPartsWithABiasAndAddsToTheOutput) {
  const std::vector parts = {random_tensor(WeightType::kQ4_K, 45, 256),
                             random_tensor(WeightType::kQ6_K, 32, 256),
                             random_tensor(WeightType::kQ4_K, 3, 256)};
  Table input = random_table(7, 256);
  const Table before = random_table(7, 80, 100);
  const Vector bias = random_vector(80, 100);
  const auto run = [&](Backend& backend) {
    Linear linear{.bias = bias, .scale = 0.5};
    for (const Tensor& part : parts) linear.parts.push_back(backend.prepare(part, {}));
    Table out = before;
    backend.linear(out.rows(), input.rows(), linear, Write::kAdd);
    return out;
  };
  EXPECT_LT(run(*backend_).distance_from(run(*reference_)), 0.02);
}

TEST_P(LinearTest, GatesWithEachActivation) {
  const Tensor gate = random_tensor(WeightType::kF32, 70, 64);
  const Tensor up = random_tensor(WeightType::kBF16, 70, 64);
  for (const Activation activation : {Activation::kSilu, Activation::kGelu, Activation::kGeluTanh,
                                      Activation::kQuickGelu, Activation::kRelu}) {
    for (const float deviation : {0.1F, 100.0F}) {
      Table input = random_table(9, 64, deviation);
      const auto run = [&](Backend& backend) {
        Table out(9, 70);
        backend.gated_linear(out.rows(), input.rows(),
                             {.parts = {backend.prepare(gate, {})}, .activation = activation},
                             {.parts = {backend.prepare(up, {})}});
        return out;
      };
      EXPECT_LT(run(*backend_).distance_from(run(*reference_)), 0.002);
    }
  }
}

TEST_P(LinearTest, ClampsAsTheStandardLibraryDoes) {
  Table in = random_table(5, 37);
  Table expected = in;
  for (int row = 0; row < 5; ++row) {
    for (float& value : std::span(expected.rows()[row], 37)) value = std::clamp(value, -0.5F, 1.0F);
  }
  backend_->clamp(in.rows(), in.rows(), -0.5F, 1);
  EXPECT_TRUE(in == expected);
}

TEST_P(LinearTest, GathersFromPackedAndMappedTables) {
  const std::vector rows = {39, 0, 32, 39};
  for (const BlockLayout& layout : kBlockLayouts) {
    const Tensor table = random_tensor(layout.type, 40, layout.quantized() ? 512 : 50);
    for (const bool multiplied : {false, true}) {
      const auto run = [&](Backend& backend) {
        Table out(4, table.columns());
        const auto matrix = backend.prepare(table, {.multiplied = multiplied});
        backend.gather(out.rows(), *matrix, rows, 3, Write::kReplace);
        backend.gather(out.rows(), *matrix, rows, 0.5, Write::kAdd);
        return out;
      };
      EXPECT_LT(run(*backend_).distance_from(run(*reference_)), layout.quantized() ? 1e-6 : 1e-4)
          << layout.name;
    }
  }
}

TEST_P(LinearTest, NormalizesRowsAndHeads) {
  for (const int width : {7, 64, 105}) {
    for (const bool centered : {false, true}) {
      const Norm norm{width, 0.01F, centered, random_vector(width),
                      centered ? random_vector(width) : nullptr};
      Table input = random_table(19, 3 * width);
      const auto run = [&](Backend& backend) {
        Table out = input;
        backend.norm(out.rows(), out.rows(), norm, Write::kReplace);
        backend.norm(out.rows(), input.rows(), norm, Write::kAdd);
        return out;
      };
      EXPECT_LT(run(*backend_).distance_from(run(*reference_)), 1e-6);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Levels, LinearTest, every_level(), level_name);

}  // namespace
}  // namespace rushlight
