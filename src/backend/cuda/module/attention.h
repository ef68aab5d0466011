#pragma once

#include "backend/cuda/module/rowwise.h"

namespace rushlight::cuda {

namespace wmma = nvcuda::wmma;

__device__ inline __half to_half(float value) { return __float2half_rn(within(value, -65504, 65504)); }

__device__ inline __half* keys_of(const Pages& pages, int page, int kv_head) {
  return reinterpret_cast<__half*>(pages.table[page] + pages.offset + kv_head * pages.head_bytes());
}

__device__ inline float* log_scales_of(const Pages& pages, __half* keys) {
  return reinterpret_cast<float*>(keys + pages.head_halves());
}

__device__ inline void rotate(float* head, const float* angles, int size, Pairing pairing) {
  const int pairs = size / 2;
  for (int pair = lane(); pair < pairs; pair += kLanes) {
    float& first = head[pairing == Pairing::kHalves ? pair : 2 * pair];
    float& second = head[pairing == Pairing::kHalves ? pair + pairs : 2 * pair + 1];
    const float turned = first * angles[pair] - second * angles[pairs + pair];
    second = second * angles[pair] + first * angles[pairs + pair];
    first = turned;
  }
}

__device__ inline void run(const RopeStore& job) {
  const Pages& pages = job.pages;
  const Place place = job.places[blockIdx.x];
  int index = blockIdx.y;
  const bool is_query = index < pages.heads;
  const bool is_value = index >= pages.heads + pages.kv_heads;
  index -= is_query ? 0 : is_value ? pages.heads + pages.kv_heads : pages.heads;
  const int size = is_value ? pages.value_size : pages.key_size;
  const NormView& norm = is_query ? job.query_norm : is_value ? job.value_norm : job.key_norm;
  float* source = (is_query ? job.queries : is_value ? job.values : job.keys)[place.row] + index * size;

  auto* head = static_cast<float*>(block_memory());
  for (int at = lane(); at < size; at += kLanes) head[at] = source[at];
  if (norm.width > 0) normalize(head, head, norm, Merge::kReplace);
  __syncthreads();
  if (!is_value && job.rotary_size > 0) rotate(head, job.angles[place.row], job.rotary_size, job.pairing);
  __syncthreads();
  if (is_query) {
    for (int at = lane(); at < size; at += kLanes) source[at] = head[at];
    return;
  }

  const int stride = round_up(size, kFragment);
  const int slot = place.position % kPageTokens;
  __half* keys = keys_of(pages, place.first_page + place.position / kPageTokens, index);
  __half* out = keys + (is_value ? kPageTokens * pages.key_stride() : 0) + slot * stride;
  float scale = 1;
  if (is_value) {
    scale = 1e-30F;
    for (int at = lane(); at < size; at += kLanes) scale = fmaxf(scale, fabsf(head[at]));
    scale = max_across(scale, kLanes);
    if (lane() == 0) log_scales_of(pages, keys)[slot] = logf(scale);
  }
  // A fragment takes in the positions past the end too, and even a weight of zero would spread a NaN there.
  const int slots = is_value && place.is_last ? kFragment - slot % kFragment : 1;
  for (int at = lane(); at < slots * stride; at += kLanes)
    out[at] = to_half(at < size ? head[at] / scale : 0);
}

// What the distance from a query to a key adds to their score.
__device__ inline float distance_score(const Attend& job, int head, int row, int distance) {
  const size_t entry = job.reach + distance;
  if (job.distance_bias) return job.distance_bias[head * (2 * job.reach + 1) + entry];
  if (!job.distance_buckets) return 0;
  const int column =
      head * (job.relative.of_keys.width / job.pages.heads) + static_cast<int>(job.distance_buckets[entry]);
  return job.relative.of_queries[row][column] + job.relative.of_keys[row + distance][column];
}

// By one warp: out = left * right, where `out` is a square of kFragment and the sum runs from `first` to
// `end`.
template <class Layout>
__device__ void multiply_fragments(float* out, int out_stride, const __half* left, int left_stride,
                                   const __half* right, int right_stride, int first, int end) {
  wmma::fragment<wmma::matrix_a, kFragment, kFragment, kFragment, __half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, kFragment, kFragment, kFragment, __half, Layout> b;
  wmma::fragment<wmma::accumulator, kFragment, kFragment, kFragment, float> sums;
  wmma::fill_fragment(sums, 0.0F);
  for (int at = first; at < end; at += kFragment) {
    wmma::load_matrix_sync(a, left + at, left_stride);
    wmma::load_matrix_sync(b, right + (std::is_same_v<Layout, wmma::col_major> ? at : at * right_stride),
                           right_stride);
    wmma::mma_sync(sums, a, b, sums);
  }
  wmma::store_matrix_sync(out, sums, out_stride, wmma::mem_row_major);
}

// A running softmax, a page at a time. The tensor cores make the scores and mix the values, through shared
// memory; between and after those, eight threads look after each query.
__device__ inline void run(const Attend& job) {
  constexpr int kTeam = Attend::kThreads / kFragment;
  const Pages& pages = job.pages;
  const QueryTile tile = job.tiles[blockIdx.x];
  const int group = pages.heads / pages.kv_heads;
  const int kv_head = blockIdx.y % pages.kv_heads;
  const int first_value = blockIdx.y / pages.kv_heads * Attend::kValues;
  const int values = min(Attend::kValues, pages.value_stride() - first_value);

  const int own = threadIdx.x / kTeam;
  const int member = threadIdx.x % kTeam;
  const int query = tile.first + min(own, tile.count - 1);  // Spare teams repeat the last one.
  const int head = kv_head * group + query % group;
  const Place place = job.places[query / group];

  auto& shared = *static_cast<Attend::Shared*>(block_memory());
  auto* weights = reinterpret_cast<__half*>(shared.weights);
  auto* queries = reinterpret_cast<__half*>(&shared + 1);
  constexpr int kWeightStride = sizeof shared.weights[0] / sizeof(__half);
  for (int at = member; at < pages.key_stride(); at += kTeam) {
    queries[own * job.query_stride() + at] =
        to_half(at < pages.key_size ? job.scale * job.queries[place.row][head * pages.key_size + at] : 0);
  }
  __syncthreads();

  const int first_key = job.places[tile.first / group].first_visible;
  const int end_key = job.places[(tile.first + tile.count - 1) / group].last_visible + 1;
  float largest = -INFINITY;
  float total = 0;
  float mixed[Attend::kValues / kTeam] = {};
  for (int page = first_key / kPageTokens + blockIdx.z; page * kPageTokens < end_key;
       page += job.out.splits) {
    __half* keys = keys_of(pages, place.first_page + page, kv_head);
    const int first_slot = max(0, first_key - page * kPageTokens) / kFragment * kFragment;
    const int end_slot = min(kPageTokens, end_key - page * kPageTokens);
    if (const int slot = warp() * kFragment; first_slot <= slot && slot < end_slot) {
      multiply_fragments<wmma::col_major>(&shared.scores[0][slot], sizeof shared.scores[0] / sizeof(float),
                                          queries, job.query_stride(), keys + slot * pages.key_stride(),
                                          pages.key_stride(), 0, pages.key_stride());
    }
    __syncthreads();

    // A weight carries its value's scale, but the total does not.
    float scores[kPageTokens / kTeam];
    float log_scales[kPageTokens / kTeam] = {};
    float peak = largest;
    for (int index = 0; index < kPageTokens / kTeam; ++index) {
      const int slot = index * kTeam + member;
      const int key = page * kPageTokens + slot;
      scores[index] = -INFINITY;
      if (place.first_visible <= key && key <= place.last_visible) {
        float score = shared.scores[own][slot] + distance_score(job, head, place.row, key - place.position);
        if (job.soft_cap > 0) score = job.soft_cap * tanhf(score / job.soft_cap);
        log_scales[index] = log_scales_of(pages, keys)[slot];
        scores[index] = score + log_scales[index];
      }
      peak = fmaxf(peak, scores[index]);
    }
    peak = max_across(peak, kTeam);
    const float base = peak == -INFINITY ? 0 : peak;  // This query has seen no key yet.
    const float fading = expf(largest - base);
    largest = peak;
    total *= fading;
    for (int index = 0; index < kPageTokens / kTeam; ++index) {
      weights[own * kWeightStride + index * kTeam + member] = __float2half_rn(expf(scores[index] - base));
      total += expf(scores[index] - base - log_scales[index]);
    }
    __syncthreads();

    for (int column = warp() * kFragment; column < values; column += Attend::kThreads / kLanes * kFragment) {
      multiply_fragments<wmma::row_major>(&shared.mixed[0][column], sizeof shared.mixed[0] / sizeof(float),
                                          weights, kWeightStride,
                                          keys + kPageTokens * pages.key_stride() + first_value + column,
                                          pages.value_stride(), first_slot, end_slot);
    }
    __syncthreads();
    for (int index = 0; index < Attend::kValues / kTeam; ++index) {
      const int column = index * kTeam + member;
      if (column < values) mixed[index] = mixed[index] * fading + shared.mixed[own][column];
    }
  }

  total = sum_across(total, kTeam);
  if (own >= tile.count) return;
  float* out = job.out.data + ((size_t{blockIdx.z} * job.out.places + query / group) * pages.heads + head) *
                                  (pages.value_size + 2);
  for (int index = 0; index < Attend::kValues / kTeam; ++index) {
    const int column = first_value + index * kTeam + member;
    if (column < pages.value_size) out[column] = mixed[index];
  }
  if (member == 0 && first_value == 0) {
    out[pages.value_size] = largest;
    out[pages.value_size + 1] = total;
  }
}

__device__ inline void run(const MergePartials& merge) {
  const int size = merge.value_size;
  const int head = own_column() / size;
  if (head >= merge.heads) return;
  const auto partial = [&](size_t split) {
    return merge.in.data + ((split * merge.in.places + blockIdx.x) * merge.heads + head) * (size + 2);
  };
  const float sink = merge.sinks ? merge.sinks[head] : -INFINITY;
  float largest = sink;
  for (int split = 0; split < merge.in.splits; ++split) largest = fmaxf(largest, partial(split)[size]);
  float total = expf(sink - largest);
  float sum = 0;
  for (int split = 0; split < merge.in.splits; ++split) {
    const float weight = expf(partial(split)[size] - largest);
    total += weight * partial(split)[size + 1];
    sum += weight * partial(split)[own_column() % size];
  }
  merge.out[merge.places[blockIdx.x].row][own_column()] = sum / total;
}

}  // namespace rushlight::cuda
