#pragma once

#include <vector>

#include "backend/cpu/products.h"
#include "backend/routing.h"

namespace rushlight::cpu {

// The experts op. It sorts the tokens' choices by expert, so that each expert's weights are read once.
class Mixture {
 public:
  Mixture(const Kernels& kernels, int threads) : kernels_(kernels), threads_(threads) {}

  void run(Products& products, Rows out, Rows in, Rows router_logits, const Experts& experts, Write write);

 private:
  void sort_by_expert(int experts, int chosen);

  const Kernels& kernels_;
  int threads_;
  std::vector<Choice> choices_;  // [token][rank]
  std::vector<int> places_;      // For each choice, its place in the sorted order.
  std::vector<int> tokens_;      // For each place, its token.
  std::vector<int> starts_;      // For each expert, its first place; and the end.
  std::vector<float> hidden_;    // [place][...], like the next.
  std::vector<float> results_;
};

}  // namespace rushlight::cpu
