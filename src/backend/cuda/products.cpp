#include "backend/cuda/products.h"

#include "backend/cuda/weights.h"

namespace rushlight::cuda {
namespace {

// The most values of a matrix that are expanded at a time, and of the products that come of them.
constexpr int kDenseValues = 1 << 26;

int tile_tokens(Rows in) { return in.count == 1 ? 1 : kTileTokens; }

}  // namespace

Output Products::output(Rows out, Term term) {
  const Linear& linear = term.linear;
  return {
      out, on_device(queue_, linear.bias), linear.scale, linear.activation, term.merge, linear.output_step};
}

const Codes* Products::encode(Rows in, int columns, int slices, int slice_step) {
  const int groups = divide_up(columns, kGroup);
  auto* codes = inputs_.get<Codes>(queue_, size_t{1} * slices * in.count * groups);
  queue_.add({Encode{codes, in, columns, slice_step}, over(in.count, groups, slices)});
  return codes;
}

// Several parts share a launch, since keys or values alone would leave most of the GPU idle.
template <int Tokens>
void Products::multiply_tiles(Rows out, const Codes* in, Term term, Tiling tiling) {
  const auto& parts = term.linear.parts;
  const int groups = divide_up(parts[0]->columns, kGroup);
  const int warps = std::min(kMaxWarps, divide_up(groups, 2));
  int outputs = 0;
  for (auto part = parts.begin(); part != parts.end();) {
    Multiply<Tokens> job{.out = output(out, term),
                         .in = in,
                         .tiles = tiling.tiles,
                         .groups = groups,
                         .rows_per_input = tiling.rows_per_input};
    int strips = 0;
    for (; part != parts.end() && job.part_count < job.kMaxParts; ++part) {
      job.parts[job.part_count++] = {on_device(queue_, **part), strips, outputs};
      strips += divide_up((*part)->rows, kLanes);
      outputs += (*part)->rows;
    }
    queue_.add({job,
                {tiling.count, strips, tiling.tiles ? 1 : parts[0]->slices, warps * kLanes,
                 warps * Tokens * kLanes * int{sizeof(float)}}});
  }
}

void Products::multiply(Rows out, const Codes* in, Term term, Tiling tiling) {
  tiling.tokens == 1 ? multiply_tiles<1>(out, in, term, tiling)
                     : multiply_tiles<kTileTokens>(out, in, term, tiling);
}

void Products::multiply_dense(Rows out, const std::uint16_t* in, Term term) {
  const int groups = divide_up(term.linear.parts[0]->columns, kGroup);
  const size_t columns = groups * kGroup;
  const int most_rows = round_up(kDenseValues / std::max(groups * kGroup, out.count), kLanes);
  size_t outputs = 0;
  for (const auto& part : term.linear.parts) {
    for (int first = 0; first < part->rows; first += most_rows) {
      const int rows = std::min(most_rows, part->rows - first);
      const int padded = round_up(rows, kLanes);
      auto* weights = expanded_.get<std::uint16_t>(queue_, padded * columns);
      queue_.add({Expand{weights, on_device(queue_, *part), first / kLanes, groups},
                  over(padded / kLanes, groups * kLanes)});
      const Rows products = products_.rows(queue_, out.count, padded);
      queue_.add({DenseProduct{products, in, weights, columns}, {1}});
      queue_.add({Finish{output(out, term), products.columns(0, rows), outputs}, over(out.count, rows)});
      outputs += rows;
    }
  }
}

void Products::linear(Rows out, Rows in, std::initializer_list<Term> terms) {
  if (in.count == 0) return;
  out.count = in.count;
  const Linear& first = terms.begin()->linear;
  const Matrix& shape = *first.parts[0];
  if (in.count <= kMostFusedTokens || shape.slices > 1) {
    const Codes* codes = encode(in, shape.columns, shape.slices, first.input_step);
    for (const Term& term : terms)
      multiply(out, codes, term, {tile_tokens(in), divide_up(in.count, tile_tokens(in))});
    return;
  }
  const size_t columns = round_up(shape.columns, kGroup);
  auto* narrowed = inputs_.get<std::uint16_t>(queue_, in.count * columns);
  queue_.add(
      {Narrow{narrowed, in.columns(0, shape.columns), columns}, over(in.count, static_cast<int>(columns))});
  for (const Term& term : terms) multiply_dense(out, narrowed, term);
}

// Each choice is a row. The GPU sorts them by expert, so the host need not know what was chosen.
void Products::experts(Rows out, Rows in, Rows router_logits, const Experts& experts, Merge merge) {
  if (in.count == 0) return;
  const Routing& routing = experts.routing;
  const int count = router_logits.width;
  const int rows = in.count * routing.chosen;
  const int threads = std::min(round_up(count, kLanes), kMaxWarps * kLanes);
  auto* choices = choices_.get<Choice>(queue_, rows);
  queue_.add({Route{choices, router_logits, on_device(queue_, routing.selection_bias),
                    on_device(queue_, routing.expert_scales), routing.chosen, routing.sigmoid, routing.groups,
                    routing.chosen_groups, routing.normalize, routing.scale},
              {in.count, 1, 1, threads, (2 * count + routing.groups) * int{sizeof(float)}}});

  const int tokens = tile_tokens(in);
  const int most_tiles = std::min(rows, rows / tokens + count);
  auto* tiles = tiles_.get<Tile>(queue_, most_tiles);
  queue_.add({SortChoices{tiles, choices, most_tiles, tokens, rows, count},
              {1, 1, 1, threads, count * int{sizeof(int)}}});

  const Rows hidden = hidden_.rows(queue_, rows, experts.up.outputs());
  const Codes* codes = encode(in, in.width);
  multiply(hidden, codes, {experts.gate, Merge::kReplace}, {tokens, most_tiles, tiles, routing.chosen});
  multiply(hidden, codes, {experts.up, Merge::kMultiply}, {tokens, most_tiles, tiles, routing.chosen});
  const Rows results = products_.rows(queue_, rows, out.width);
  multiply(results, encode(hidden, hidden.width), {experts.down, Merge::kReplace},
           {tokens, most_tiles, tiles});
  queue_.add({MixExperts{out, results, choices, routing.chosen, merge}, over(in.count, out.width)});
}

}  // namespace rushlight::cuda
