#pragma once

#include <array>
#include <cstdint>
#include <variant>

#include "backend/cpu/layout.h"
#include "backend/operands.h"
#include "backend/routing.h"

// A kernel is named by the struct of its arguments: the back end fills one in, and `run` in module/ reads it.
// Every pointer is into the GPU's memory. Launches are compared as bytes, so no struct may have padding.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
namespace rushlight::cuda {

// Weights are packed as for the CPU. A warp's lanes are a strip's rows, so each load is one whole line.
constexpr int kLanes = cpu::kStripRows;
constexpr int kGroup = cpu::kBlockColumns;  // Columns that are unpacked together.
constexpr int kMaxWarps = 16;

enum class Merge { kReplace, kAdd, kMultiply };

// ---- Rows

// Block (row, run of columns). out = scale * in * activation(gates)
struct Gate {
  Rows out, in, gates;
  Activation activation;
  float scale;
  Merge merge;
  int unused = 0;
};

// Block (row, run of columns).
struct Clamp {
  Rows out, in;
  float low, high;
};

// Block (run of columns).
struct Keep {
  Rows rows;
  const int* kept;
  size_t count;
};

// Block (row, run of columns).
struct Pool {
  Rows out, in;
  const RowRange* ranges;
};

struct NormView {
  const float* weight;
  const float* bias;
  int width;
  float epsilon;
  int centered;
  int unused = 0;
};

// Block (row, run of `norm.width` columns). Shared: a float for each warp.
struct Normalize {
  Rows out, in;
  NormView norm;
  Merge merge;
  int unused = 0;
};

// ---- Products

struct Strips {
  const std::byte* data;
  size_t strip_bytes;
  WeightType type;  // kF32 stands for cpu::kWideLayout.
  int rows;         // Of one slice.
};

// A group of activations: scale * (coarse + fine / kFineSteps), in bytes. Only 16-bit weights use `fine`.
struct alignas(16) Codes {
  int coarse[kGroup / 4];
  int fine[kGroup / 4];
  float scale;
  float sums[2];  // Of each half of `coarse`.
  float unused;
};
constexpr float kFineSteps = 254;

// rows (merge) activation(scale * (product + bias))
struct Output {
  Rows rows;
  const float* bias;
  float scale;
  Activation activation;
  Merge merge;
  int slice_step;
};

// Block (row, run of groups, slice). Writes [slice][row][group].
struct Encode {
  Codes* out;
  Rows in;
  int columns;
  int slice_step;
};

constexpr int kTileTokens = 8;

// Rows that meet the same slice of a matrix.
struct Tile {
  int slice;
  int count;
  int rows[kTileTokens];
};

// Block (tile, strip, slice). Shared: [warps][Tokens][kLanes] floats.
template <int Tokens>
struct Multiply {
  static constexpr int kMaxParts = 3;
  struct Part {
    Strips strips;
    int first_strip;  // In the grid.
    int first_output;
  } parts[kMaxParts];
  Output out;
  const Codes* in;
  const Tile* tiles;  // If null, tiles are consecutive rows.
  int part_count;
  int groups;
  int rows_per_input;  // Output row i is made from input row i / rows_per_input.
  int unused = 0;
};

// Block (row, run of groups).
struct Gather {
  Rows out;
  Strips table;
  const int* rows;
  float scale;
  Merge merge;
};

// Block (strip, run of groups). Writes [rows][groups * kGroup] in BF16.
struct Expand {
  std::uint16_t* out;
  Strips strips;
  int first_strip;
  int groups;
};

// Block (row, run of columns). Writes [rows][columns] in BF16, with zeros past the width of `in`.
struct Narrow {
  std::uint16_t* out;
  Rows in;
  size_t columns;
};

// Not a kernel of ours, but a call of cuBLASLt. out = in * transposed weights, from BF16.
struct DenseProduct {
  Rows out;
  const std::uint16_t* in;
  const std::uint16_t* weights;
  size_t columns;
};

// Block (row, run of columns).
struct Finish {
  Output out;
  Rows products;
  size_t first_output;
};

// ---- Experts

// Block (token). Shared: two floats for each expert and one for each group.
struct Route {
  Choice* choices;  // [tokens][chosen]
  Rows logits;
  const float* selection_bias;
  const float* expert_scales;
  int chosen, sigmoid, groups, chosen_groups, normalize;
  float scale;
};

// One block. Shared: an int for each expert. Tiles that are not needed get a count of 0.
struct SortChoices {
  Tile* tiles;
  const Choice* choices;
  int tile_count, tile_tokens, choice_count, experts;
};

// Block (token, run of columns).
struct MixExperts {
  Rows out, results;
  const Choice* choices;
  int chosen;
  Merge merge;
};

// ---- Attention

constexpr int kFragment = 16;  // Each side of a tensor core's product.

// A layer's part of a page. For each KV head: keys, [kPageTokens][key_stride] halves; values likewise, each
// position's scaled to reach 1; and the logarithms of those scales, [kPageTokens] floats.
struct Pages {
  std::byte* const* table;  // Every sequence's, end to end.
  size_t offset;
  int heads, kv_heads, key_size, value_size;

  constexpr int key_stride() const { return round_up(key_size, kFragment); }
  constexpr int value_stride() const { return round_up(value_size, kFragment); }
  constexpr int head_halves() const { return kPageTokens * (key_stride() + value_stride()); }
  constexpr size_t head_bytes() const { return 2 * head_halves() + kPageTokens * sizeof(float); }
};

// Where a token stands.
struct Place {
  int row;
  int position;
  int first_visible, last_visible;
  int first_page;  // Of its sequence, in `Pages::table`.
  int is_last;     // Whether its sequence has nothing stored after it.
};

// A warp for each (place, head), over queries, then keys, then values. Shared: a head of floats.
struct RopeStore {
  Pages pages;
  const Place* places;
  Rows queries, keys, values, angles;
  NormView query_norm, key_norm, value_norm;
  int rotary_size;
  Pairing pairing;
};

// Up to kFragment queries of a sequence that share a KV head. Query i is head i % group of place i / group.
struct QueryTile {
  int first, count;
};

// A softmax over some of the keys, not yet divided: [split][place][head][value_size + 2].
// The last two are what the scores were lowered by, and the total weight.
struct Partials {
  float* data;
  int splits, places;
};

// Block (tile, KV head and run of values, split), of four warps. A split takes every `splits`-th page.
struct Attend {
  static constexpr int kThreads = kPageTokens / kFragment * kLanes;
  static constexpr int kValues = 128;

  // Rows are padded by 32 bytes, to fall in different banks. The queries follow, padded likewise.
  struct Shared {
    float scores[kFragment][kPageTokens + 8];
    float mixed[kFragment][kValues + 8];
    std::uint16_t weights[kFragment][kPageTokens + 16];
  };

  Partials out;
  Pages pages;
  const Place* places;
  const QueryTile* tiles;
  Rows queries;
  RelativeScores relative;
  const float* distance_bias;
  const float* distance_buckets;
  size_t reach;
  float scale, soft_cap;

  constexpr int query_stride() const { return pages.key_stride() + 16; }
};

// Block (place, run of columns).
struct MergePartials {
  Rows out;
  Partials in;
  const Place* places;
  const float* sinks;
  int heads, value_size;
};

// ---- Recurrent layers

// A sequence's rows in this step.
struct Run {
  float* state;
  int first_row, rows;
  size_t first_position;
};

// Block (run, run of channels).
struct Convolve {
  Rows channels;
  const Run* runs;
  const float* weights;
  const float* bias;
  size_t state_offset;  // In floats.
  size_t taps;
};

// A warp for each (output column, run). Shared: that column's state, `key_size` floats.
struct Recur {
  Rows out, queries, keys, values, steps, strengths;
  const Run* runs;
  const float* rates;
  const float* step_bias;
  const float* skips;
  size_t state_offset;  // In floats.
  int key_heads, key_size, value_size, tiled;
};

struct Shape {
  int x, y = 1, z = 1;
  int threads = 256;
  int shared_bytes = 0;

  bool operator==(const Shape&) const = default;
};
#pragma GCC diagnostic pop

struct Launch {
  std::variant<Gate, Clamp, Keep, Pool, Normalize, Encode, Multiply<1>, Multiply<kTileTokens>, Gather, Expand,
               Narrow, DenseProduct, Finish, Route, SortChoices, MixExperts, RopeStore, Attend, MergePartials,
               Convolve, Recur>
      kernel;
  Shape shape;
};

}  // namespace rushlight::cuda
