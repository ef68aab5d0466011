#pragma once

#include "backend/cuda/module/common.h"

namespace rushlight::cuda {

// How many come before entry `own`. Ties go to the lower index.
__device__ inline int rank_of(const float* merits, int count, int own) {
  int rank = 0;
  for (int other = 0; other < count; ++other) {
    rank += merits[other] > merits[own] || (merits[other] == merits[own] && other < own);
  }
  return rank;
}

__device__ inline void keep_best_groups(const Route& route, float* merits, float* group_merits) {
  const int size = route.logits.width / route.groups;
  for (int group = threadIdx.x; group < route.groups; group += blockDim.x) {
    float best = -INFINITY;
    float second = -INFINITY;
    for (int expert = group * size; expert < (group + 1) * size; ++expert) {
      second = fmaxf(second, fminf(best, merits[expert]));
      best = fmaxf(best, merits[expert]);
    }
    const float merit = best + (route.sigmoid && size > 1 ? second : 0);
    group_merits[group] = isnan(merit) ? 0 : merit;
  }
  __syncthreads();
  for (int expert = threadIdx.x; expert < route.logits.width; expert += blockDim.x) {
    if (rank_of(group_merits, route.groups, expert / size) >= route.chosen_groups) merits[expert] = -INFINITY;
  }
  __syncthreads();
}

// As `route` in routing.cpp, but each expert finds its own rank.
__device__ inline void run(const Route& route) {
  const int experts = route.logits.width;
  const float* logits = route.logits[blockIdx.x];
  auto* scores = static_cast<float*>(block_memory());
  float* merits = scores + experts;
  Choice* choices = route.choices + blockIdx.x * route.chosen;

  float peak = -INFINITY;
  for (int expert = lane(); expert < experts; expert += kLanes) peak = fmaxf(peak, logits[expert]);
  peak = max_across(peak, kLanes);
  float total = 0;
  for (int expert = lane(); expert < experts; expert += kLanes) total += expf(logits[expert] - peak);
  total = sum_across(total);
  for (int expert = threadIdx.x; expert < experts; expert += blockDim.x) {
    scores[expert] = route.sigmoid ? sigmoid(logits[expert]) : expf(logits[expert] - peak) / total;
    const float merit = scores[expert] + (route.selection_bias ? route.selection_bias[expert] : 0);
    merits[expert] = isnan(merit) ? 0 : merit;  // A NaN has no rank; its weight still spreads it.
  }
  __syncthreads();
  if (route.chosen_groups < route.groups) keep_best_groups(route, merits, merits + experts);
  for (int expert = threadIdx.x; expert < experts; expert += blockDim.x) {
    if (const int rank = rank_of(merits, experts, expert); rank < route.chosen) choices[rank].expert = expert;
  }
  __syncthreads();

  float chosen_total = 1e-20F;
  for (int place = 0; place < route.chosen; ++place) chosen_total += scores[choices[place].expert];
  for (int place = threadIdx.x; place < route.chosen; place += blockDim.x) {
    const int expert = choices[place].expert;
    choices[place].weight = scores[expert] / (route.normalize ? chosen_total : 1) * route.scale *
                            (route.expert_scales ? route.expert_scales[expert] : 1);
  }
}

// A thread gathers its expert's choices into tiles, after those of the experts before it.
__device__ inline void run(const SortChoices& sort) {
  auto* tile_counts = static_cast<int*>(block_memory());
  for (int tile = threadIdx.x; tile < sort.tile_count; tile += blockDim.x) sort.tiles[tile].count = 0;
  for (int expert = threadIdx.x; expert < sort.experts; expert += blockDim.x) {
    int count = 0;
    for (int choice = 0; choice < sort.choice_count; ++choice) count += sort.choices[choice].expert == expert;
    tile_counts[expert] = divide_up(count, sort.tile_tokens);
  }
  __syncthreads();
  for (int expert = threadIdx.x; expert < sort.experts; expert += blockDim.x) {
    Tile* tile = sort.tiles;
    for (int before = 0; before < expert; ++before) tile += tile_counts[before];
    for (int choice = 0; choice < sort.choice_count; ++choice) {
      if (sort.choices[choice].expert != expert) continue;
      if (tile->count == sort.tile_tokens) ++tile;
      tile->slice = expert;
      tile->rows[tile->count++] = choice;
    }
  }
}

__device__ inline void run(const MixExperts& mix) {
  const int column = own_column();
  if (column >= mix.out.width) return;
  const int first = blockIdx.x * mix.chosen;
  float sum = 0;
  for (int row = first; row < first + mix.chosen; ++row)
    sum += mix.choices[row].weight * mix.results[row][column];
  put(mix.out[blockIdx.x][column], sum, mix.merge);
}

}  // namespace rushlight::cuda
