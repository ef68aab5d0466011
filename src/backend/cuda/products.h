#pragma once

#include "backend/cuda/queue.h"

namespace rushlight::cuda {

// With more tokens than this, it pays to expand the weights for the tensor cores.
constexpr int kMostFusedTokens = 32;

// Turns the ops that multiply by weights into launches.
class Products {
 public:
  explicit Products(Queue& queue) : queue_(queue) {}

  struct Term {
    const Linear& linear;
    Merge merge;
  };
  // Each term in turn reads `in` and goes into `out`.
  void linear(Rows out, Rows in, std::initializer_list<Term> terms);
  void experts(Rows out, Rows in, Rows router_logits, const Experts& experts, Merge merge);

 private:
  // Which rows go together. By default they are consecutive, and meet every slice.
  struct Tiling {
    int tokens;
    int count;
    const Tile* tiles = nullptr;
    int rows_per_input = 1;
  };

  Output output(Rows out, Term term);
  const Codes* encode(Rows in, int columns, int slices = 1, int slice_step = 0);
  template <int Tokens>
  void multiply_tiles(Rows out, const Codes* in, Term term, Tiling tiling);
  void multiply(Rows out, const Codes* in, Term term, Tiling tiling);
  void multiply_dense(Rows out, const std::uint16_t* in, Term term);

  Queue& queue_;
  Workspace inputs_, expanded_, products_;
  Workspace choices_, tiles_, hidden_;
};

}  // namespace rushlight::cuda
