#include "backend/fixture.h"

namespace rushlight {
namespace {

constexpr int kLength = 42;

class RecurrenceTest : public BackendTest {
 protected:
  // Calls `op(batch, first, rows)` for a sequence in chunks. Its state starts out full of NaNs.
  template <class Op>
  static void in_chunks(Backend& backend, size_t state_bytes, int chunk, const Op& op) {
    const Memory state = used_memory(backend, state_bytes);
    for (int first = 0; first < kLength; first += chunk) {
      op(Batch{.sequences = {{.rows = chunk, .first_position = first, .state = state.get()}}}, first, chunk);
    }
  }
};

TEST_P(RecurrenceTest, Convolves) {
  constexpr int kChannels = 531;
  const Convolution convolution = {4, random_vector(4 * kChannels), random_vector(kChannels), 128};
  const Table input = random_table(kLength, kChannels);
  const auto run = [&](Backend& backend, int chunk) {
    Table channels = input;
    in_chunks(backend, 128 + sizeof(float) * 3 * kChannels, chunk,
              [&](const Batch& batch, int first, int rows) {
                backend.causal_conv(channels.rows().slice(first, rows), convolution, batch);
              });
    return channels;
  };
  EXPECT_LT(run(*backend_, kLength).distance_from(run(*reference_, kLength)), 1e-5);
  for (const int chunk : {1, 2, 7}) EXPECT_TRUE(run(*backend_, chunk) == run(*backend_, kLength));
}

TEST_P(RecurrenceTest, FollowsBothRules) {
  const std::vector rates = {-0.01F, -0.3F, -1.0F, -9.0F};
  Table keys = random_table(kLength, 2 * 19, 0.2F);
  Table queries = random_table(kLength, 2 * 19);
  Table values = random_table(kLength, 4 * 45);
  Table steps = random_table(kLength, 4, 3);
  Table strengths = random_table(kLength, 4);
  for (const bool delta : {false, true}) {
    const Recurrence recurrence = {.heads = 4,
                                   .key_heads = 2,
                                   .key_size = 19,
                                   .value_size = 45,
                                   .tiled = delta,
                                   .rates = backend_->prepare_vector(rates),
                                   .step_bias = random_vector(4),
                                   .skips = delta ? nullptr : random_vector(4),
                                   .state_offset = 128};
    const auto run = [&](Backend& backend, int chunk) {
      Table out(kLength, 4 * 45);
      in_chunks(backend, 128 + backend.state_bytes(recurrence), chunk,
                [&](const Batch& batch, int first, int rows) {
                  const auto part = [&](Table& table) { return table.rows().slice(first, rows); };
                  backend.recurrence(part(out), {part(queries), part(keys), part(values)}, part(steps),
                                     delta ? part(strengths) : Rows{}, recurrence, batch);
                });
      return out;
    };
    EXPECT_LT(run(*backend_, kLength).distance_from(run(*reference_, kLength)), 1e-4);
    for (const int chunk : {1, 7}) EXPECT_TRUE(run(*backend_, chunk) == run(*backend_, kLength));
  }
}

INSTANTIATE_TEST_SUITE_P(Levels, RecurrenceTest, every_level(), level_name);

}  // namespace
}  // namespace rushlight
