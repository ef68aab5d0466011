#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/levels.h"
#include "backend/fixture.h"
#include "base/arithmetic.h"

namespace rushlight {
namespace {

constexpr int kLength = 150;

class AttentionTest : public BackendTest {
 protected:
  // A GPU holds keys and queries as halves, which have only 11 bits.
  double tolerance() const { return backend_->name() == "cuda" ? 0.004 : 0.002; }

  std::vector<Attention> variants() {
    const Norm norm{.width = 48, .epsilon = 1e-6F, .weight = random_vector(48)};
    return {
        {.heads = 2, .kv_heads = 2, .key_size = 64, .value_size = 64, .scale = 0.3F, .rotary_size = 64},
        {.heads = 6,
         .kv_heads = 2,
         .key_size = 20,
         .value_size = 44,
         .scale = 0.5F,
         .window = 70,
         .rotary_size = 8,
         .pairing = Pairing::kAdjacent,
         .page_offset = 4096},
        {.heads = 3,
         .kv_heads = 1,
         .key_size = 48,
         .value_size = 48,
         .scale = 0.6F,
         .soft_cap = 5,
         .window = 9,
         .sinks = random_vector(3, 3),
         .query_norm = norm,
         .key_norm = norm,
         .value_norm = norm,
         .rotary_size = 48},
        {.heads = 50, .kv_heads = 1, .key_size = 7, .value_size = 5, .scale = 1},
    };
  }

  // Two sequences of kLength tokens, one after the other in `qkv`, fed `chunk` tokens of each at a time.
  static Table attend(Backend& backend, const Attention& attention, Table qkv, Table angles, int chunk) {
    std::vector<PageTable> pages[2];
    for (auto& tables : pages) {
      const size_t bytes = attention.page_offset + backend.page_bytes(attention);
      for (tables.resize(1); std::ssize(tables[0]) < divide_up(kLength, kPageTokens);) {
        tables[0].push_back(used_memory(backend, bytes));
      }
    }
    Table out(2 * kLength, attention.heads * attention.value_size);
    const int queries = attention.heads * attention.key_size;
    const int keys = attention.kv_heads * attention.key_size;
    const auto step = [&](int first_row, const Batch& batch, int rows) {
      const Rows part = qkv.rows().slice(first_row, rows);
      const Heads heads = {part.columns(0, queries), part.columns(queries, keys),
                           part.columns(queries + keys, part.width - queries - keys)};
      backend.rope_store(heads, angles.rows().slice(first_row, rows), attention, batch);
      backend.attention(out.rows().slice(first_row, rows), heads.queries, attention, batch, {});
    };
    if (chunk == kLength) {
      step(0, {.sequences = {{0, kLength, 0, 0, pages[0]}, {kLength, kLength, 0, 0, pages[1]}}}, 2 * kLength);
      return out;
    }
    for (int first = 0; first < kLength; first += chunk) {
      const int rows = std::min(chunk, kLength - first);
      for (const int sequence : {0, 1}) {
        step(sequence * kLength + first, {.sequences = {{0, rows, first, 0, pages[sequence]}}}, rows);
      }
    }
    return out;
  }

  // Two sequences of `length` tokens that see both ways. Only the first `queries` of each are asked.
  static Table read_whole(Backend& backend, const Attention& attention, Table qkv, Table relative, int length,
                          int queries) {
    std::vector<PageTable> pages[2] = {{{}}, {{}}};
    for (auto& tables : pages) {
      while (std::ssize(tables[0]) * kPageTokens < length)
        tables[0].push_back(used_memory(backend, backend.page_bytes(attention)));
    }
    Batch batch{.sequences = {{0, length, 0, 0, pages[0]}, {length, length, 0, 0, pages[1]}}};
    const int width = attention.heads * attention.key_size;
    const int keys = attention.kv_heads * attention.key_size;
    const Rows all = qkv.rows();
    backend.rope_store({all.columns(0, width), all.columns(width, keys), all.columns(width + keys, keys)},
                       all, attention, batch);
    for (Batch::Sequence& sequence : batch.sequences) {
      sequence.rows = queries;
      sequence.later_positions = length - queries;
    }
    Table out(2 * kLength, width);
    const int half = relative.rows().width / 2;
    backend.attention(out.rows(), all.columns(0, width), attention, batch,
                      attention.distance_buckets ? RelativeScores{relative.rows().columns(0, half),
                                                                  relative.rows().columns(half, half)}
                                                 : RelativeScores{});
    return out;
  }

  Table random_qkv(const Attention& attention) {
    return random_table(2 * kLength, (attention.heads + attention.kv_heads) * attention.key_size +
                                         attention.kv_heads * attention.value_size);
  }
};

TEST_P(AttentionTest, MatchesTheReference) {
  for (const Attention& attention : variants()) {
    const Table qkv = random_qkv(attention);
    const Table angles = random_table(2 * kLength, attention.rotary_size, 0.7F);
    EXPECT_LT(attend(*backend_, attention, qkv, angles, kLength)
                  .distance_from(attend(*reference_, attention, qkv, angles, kLength)),
              tolerance())
        << attention.heads << " heads";
  }
}

TEST_P(AttentionTest, HoldsKeysAndValuesInBytes) {
  if (backend_->name() == "cuda") GTEST_SKIP() << "a GPU holds them in 16 bits";
  const auto bytes = cpu::make_cpu_backend(cpu::choose_level(GetParam()), 2, 8);
  for (const Attention& attention : variants()) {
    const Table qkv = random_qkv(attention);
    const Table angles = random_table(2 * kLength, attention.rotary_size, 0.7F);
    Table together = attend(*bytes, attention, qkv, angles, kLength);
    EXPECT_LT(together.distance_from(attend(*reference_, attention, qkv, angles, kLength)), 0.1)
        << attention.heads << " heads";
    EXPECT_TRUE(attend(*bytes, attention, qkv, angles, 1) == together) << attention.heads << " heads";
    EXPECT_LT(bytes->page_bytes(attention), 0.6 * backend_->page_bytes(attention));
  }
}

// Each value has its own scale, which must neither drown its neighbours nor upset the softmax.
TEST_P(AttentionTest, TakesValuesOfAnySize) {
  const Attention attention = variants()[0];
  const Table angles = random_table(2 * kLength, attention.rotary_size, 0.7F);
  for (const float size : {0.0F, 1e-30F, 1e-4F, 1e6F}) {
    Table qkv = random_qkv(attention);
    for (int row = 0; row < 2 * kLength; row += 3) {
      for (float& value : std::span(qkv.rows()[row] + 256, 128)) value *= size;
    }
    EXPECT_LT(attend(*backend_, attention, qkv, angles, kLength)
                  .distance_from(attend(*reference_, attention, qkv, angles, kLength)),
              tolerance())
        << size;
  }
}

// A few tokens at the end of a long sequence are divided among threads by their keys.
TEST_P(AttentionTest, RoundsAlikeHoweverSegmentsAreDivided) {
  constexpr int kPositions = 2 * cpu::kSegmentTokens + 20;
  constexpr int kAsked = 40;
  for (const int window : {0, cpu::kSegmentTokens + 10, 15}) {
    const Attention attention = {.heads = 2,
                                 .kv_heads = 1,
                                 .key_size = 8,
                                 .value_size = 8,
                                 .scale = 1,
                                 .window = window,
                                 .sinks = random_vector(2, 3)};
    Table qkv = random_table(kPositions, 32);
    const auto last_tokens = [&](Backend& backend, int chunk) {
      std::vector<PageTable> pages(1);
      while (std::ssize(pages[0]) * kPageTokens < kPositions) {
        pages[0].push_back(backend.allocate(backend.page_bytes(attention)));
      }
      const Rows all = qkv.rows();
      backend.rope_store({all.columns(0, 16), all.columns(16, 8), all.columns(24, 8)}, all, attention,
                         {.sequences = {{0, kPositions, 0, 0, pages}}});
      Table out(kAsked, 16);
      for (int row = 0; row < kAsked; row += chunk) {
        const int position = kPositions - kAsked + row;
        backend.attention(out.rows().slice(row, chunk), all.slice(position, chunk).columns(0, 16), attention,
                          {.sequences = {{0, chunk, position, 0, pages}}}, {});
      }
      return out;
    };
    const Table together = last_tokens(*make_tested_backend(GetParam(), 1), kAsked);
    EXPECT_LT(together.distance_from(last_tokens(*reference_, kAsked)), tolerance()) << window;
    for (const int chunk : {1, 8}) {
      EXPECT_TRUE(alike(last_tokens(*backend_, chunk), together, tolerance())) << window;
    }
  }
}

TEST_P(AttentionTest, RoundsAlikeInPrefillAndDecode) {
  const auto alone = make_tested_backend(GetParam(), 1);
  for (const Attention& attention : variants()) {
    const Table qkv = random_qkv(attention);
    const Table angles = random_table(2 * kLength, attention.rotary_size, 0.7F);
    const Table together = attend(*alone, attention, qkv, angles, kLength);
    for (const int chunk : {1, 7, 65}) {
      EXPECT_TRUE(alike(attend(*backend_, attention, qkv, angles, chunk), together, tolerance()))
          << attention.heads << " heads, chunks of " << chunk;
    }
  }
}

TEST_P(AttentionTest, SeesBothWaysAsTheReferenceDoes) {
  constexpr int kBuckets = 11;
  std::vector<float> buckets(2 * kLength + 1);
  std::ranges::generate(buckets, [&] { return random_() % kBuckets; });
  std::vector<Attention> kinds(
      4, {.heads = 4, .kv_heads = 2, .key_size = 32, .value_size = 32, .scale = 0.3F, .causal = false});
  kinds[1].window = 33;
  kinds[2].reach = kinds[3].reach = kLength;
  kinds[2].distance_bias = random_vector(4 * (2 * kLength + 1), 2);
  kinds[3].distance_buckets = backend_->prepare_vector(buckets);
  for (const Attention& attention : kinds) {
    const Table qkv = random_qkv(attention);
    const Table relative = random_table(2 * kLength, 2 * 4 * kBuckets);
    for (const auto& [length, queries] :
         {std::pair(1, 1), {19, 19}, {64, 64}, {kLength, 1}, {kLength, kLength}}) {
      EXPECT_LT(read_whole(*backend_, attention, qkv, relative, length, queries)
                    .distance_from(read_whole(*reference_, attention, qkv, relative, length, queries)),
                tolerance())
          << "kind " << &attention - kinds.data() << ", length " << length;
    }
  }
}

TEST_P(AttentionTest, PoolsAsTheReferenceDoes) {
  Table in = random_table(90, 37);
  const RowRange ranges[] = {{0, 1}, {1, 80}, {85, 5}};
  Table ours(3, 37);
  Table expected(3, 37);
  backend_->pool(ours.rows(), in.rows(), ranges);
  reference_->pool(expected.rows(), in.rows(), ranges);
  EXPECT_LT(ours.distance_from(expected), 1e-6);
}

// Equal values make every product as large as it can be.
TEST_P(AttentionTest, NoSumOverflows) {
  const Attention attention{.heads = 1, .kv_heads = 1, .key_size = 256, .value_size = 32, .scale = 1};
  const Table qkv(2 * kLength, 544);
  const Table angles(2 * kLength, 0);
  // Values and weights are rounded to 12 bits; an overflow would be wrong by the whole value.
  EXPECT_LT(attend(*backend_, attention, qkv, angles, kLength).distance_from(Table(2 * kLength, 32)), 3e-4);
}

INSTANTIATE_TEST_SUITE_P(Levels, AttentionTest, every_level(), level_name);

}  // namespace
}  // namespace rushlight
