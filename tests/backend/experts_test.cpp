#include <gmock/gmock.h>

#include "backend/fixture.h"
#include "backend/routing.h"
#include "formats/tensor_views.h"

namespace rushlight {
namespace {

class ExpertsTest : public BackendTest {
 protected:
  Tensor random_stack(WeightType type, int slices, int rows, int columns) {
    return in_slices(random_tensor(type, slices * rows, columns), slices);
  }
};

TEST_P(ExpertsTest, MatchesTheReferenceAndIgnoresTheBatch) {
  const Tensor gate = random_stack(WeightType::kF32, 5, 40, 64);
  const Tensor up = random_stack(WeightType::kQ8_0, 5, 40, 64);
  const Tensor down = random_stack(WeightType::kF16, 5, 64, 40);
  const Vector up_bias = random_vector(5 * 40);
  const Vector down_bias = random_vector(5 * 64);
  Table input = random_table(21, 64);
  Table logits = random_table(21, 5);
  const auto run = [&](Backend& backend, int chunk) {
    const Experts experts = {
        .routing = {.chosen = 3, .normalize = true},
        .gate = {.parts = {backend.prepare(gate, {})}, .activation = Activation::kClampedSwish},
        .up = {.parts = {backend.prepare(up, {})},
               .bias = up_bias,
               .activation = Activation::kClampedPlusOne},
        .down = {.parts = {backend.prepare(down, {})}, .bias = down_bias}};
    Table out = input;
    for (int first = 0; first < 21; first += chunk) {
      backend.experts(out.rows().slice(first, chunk), input.rows().slice(first, chunk),
                      logits.rows().slice(first, chunk), experts, Write::kAdd);
    }
    return out;
  };
  EXPECT_LT(run(*backend_, 21).distance_from(run(*reference_, 21)), 0.02);
  EXPECT_TRUE(alike(run(*backend_, 21), run(*backend_, 1), 0.002));
}

TEST_P(ExpertsTest, RoutesAsTheReferenceDoes) {
  constexpr int kExperts = 40;
  const Tensor weights = random_stack(WeightType::kF32, kExperts, 8, 8);
  Table input = random_table(30, 8);
  Table logits = random_table(30, kExperts);
  std::fill_n(logits.rows()[0], kExperts, 0.5F);  // All tie.
  const Routing routings[] = {
      {.chosen = 1},
      {.chosen = 4, .groups = 8, .chosen_groups = 2, .scale = 3, .expert_scales = random_vector(kExperts)},
      {.chosen = 6,
       .sigmoid = true,
       .selection_bias = random_vector(kExperts, 0.1F),
       .groups = 4,
       .chosen_groups = 2,
       .normalize = true}};
  for (const Routing& routing : routings) {
    const auto run = [&](Backend& backend) {
      const Linear linear = {.parts = {backend.prepare(weights, {})}};
      Table out(30, 8);
      backend.experts(out.rows(), input.rows(), logits.rows(), {routing, linear, linear, linear},
                      Write::kReplace);
      return out;
    };
    EXPECT_LT(run(*backend_).distance_from(run(*reference_)), 0.005) << routing.chosen << " chosen";
  }
}

TEST_P(ExpertsTest, MultipliesEachHeadByItsOwnSlice) {
  const Tensor weights = random_stack(WeightType::kBF16, 3, 10, 20);
  Table input = random_table(4, 75);
  const auto run = [&](Backend& backend) {
    Table out(4, 36);
    backend.linear(out.rows(), input.rows(),
                   {.parts = {backend.prepare(weights, {})}, .input_step = 25, .output_step = 12},
                   Write::kReplace);
    return out;
  };
  EXPECT_LT(run(*backend_).distance_from(run(*reference_)), 0.001);
}

TEST_P(ExpertsTest, GatesByElementOrByRow) {
  Table input = random_table(10, 37);
  for (const int width : {0, 1, 37}) {
    Table gates = random_table(10, width, 4);
    for (const Activation activation :
         {Activation::kNone, Activation::kSigmoid, Activation::kTanh, Activation::kSilu}) {
      const auto run = [&](Backend& backend) {
        Table out = input;
        backend.gate(out.rows(), input.rows(), width > 0 ? gates.rows() : Rows{}, activation, 0.3F,
                     Write::kAdd);
        return out;
      };
      EXPECT_LT(run(*backend_).distance_from(run(*reference_)), 1e-5);
    }
  }
}

TEST_P(ExpertsTest, GatesWithOneVectorForAllRows) {
  const Vector vector = random_vector(37);
  const Rows repeated = {const_cast<float*>(vector.get()), 10, 37, 0};
  const Table input = random_table(10, 37);
  const auto run = [&](Backend& backend) {
    Table out = input;
    backend.gate(out.rows(), repeated, {}, Activation::kNone, -1, Write::kAdd);
    backend.gate(out.rows(), out.rows(), repeated, Activation::kNone, 1, Write::kReplace);
    return out;
  };
  EXPECT_LT(run(*backend_).distance_from(run(*reference_)), 1e-6);
}

INSTANTIATE_TEST_SUITE_P(Levels, ExpertsTest, every_level(), level_name);

auto is_choice(int expert, float weight) {
  return testing::FieldsAre(expert, testing::FloatNear(weight, 1e-5F));
}

TEST(Routing, ChoosesWithinTheBestGroups) {
  const std::vector logits = {std::log(0.3F), std::log(0.05F), std::log(0.25F),
                              std::log(0.2F), std::log(0.1F),  std::log(0.1F)};
  Choice choices[2];
  route(logits, {.chosen = 2, .normalize = true, .scale = 11}, choices);
  EXPECT_THAT(choices, testing::ElementsAre(is_choice(0, 6), is_choice(2, 5)));
  route(logits, {.chosen = 2, .groups = 3}, choices);
  EXPECT_THAT(choices, testing::ElementsAre(is_choice(0, 0.3F), is_choice(1, 0.05F)));
  // The sigmoid of log p is p / (1 + p), and now a group's two best count.
  route(logits, {.chosen = 2, .sigmoid = true, .groups = 3}, choices);
  EXPECT_THAT(choices, testing::ElementsAre(is_choice(2, 0.2F), is_choice(3, 1 / 6.0F)));
}

}  // namespace
}  // namespace rushlight
