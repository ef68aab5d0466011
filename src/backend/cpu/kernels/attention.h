#pragma once

#include "backend/cpu/kernels/rowwise.h"

// Attention in 16-bit integers, which multiply twice as fast as floats and are as precise as halves.
//
// A row meets its keys a page at a time from position 0, with a running softmax. Integer sums are exact
// and a masked key adds zero, so prefill and decode round alike.
namespace rushlight::cpu {
namespace {

constexpr int kPageVectors = kPageTokens / kLanes;
constexpr float kMasked = -1e30F;
// Queries and keys are scaled to this length, so no dot product of two can pass 2^30.
constexpr float kKeyLength = 32700;
// A page's 64 products of these fit 31 bits.
constexpr float kLargestValue = 4095;
constexpr float kLargestWeight = 8191;

// Two 16-bit integers in each element.
using Pairs = std::int32_t[kMaxHeadSize / 2];

KERNEL_INLINE void scale_to_words(const float* values, int count, Floats factor, void* words) {
  for (int at = 0; at < count; at += kLanes) {
    store(static_cast<std::int16_t*>(words) + at,
          to_words(nearest(load_first(values + at, count - at) * factor)));
  }
}

// Returns the scale.
KERNEL_INLINE float quantize_key(const float* values, int count, std::int32_t* pairs) {
  const float length = __builtin_sqrtf(moment<2>(values, count)[0]);
  scale_to_words(values, count, factor_to(kKeyLength, splat(length)), pairs);
  return length * (1 / kKeyLength);
}

inline void store_head(std::byte* head, int slot, const float* key, const float* value,
                       const Attention& attention) {
  const HeadLayout layout(attention.key_size, attention.value_size);
  Pairs pairs;
  store(head + layout.key_scales_at + slot * sizeof(float), quantize_key(key, attention.key_size, pairs));
  std::byte* column = head + slot / kStripRows * layout.key_pairs * kLineBytes + slot % kStripRows * 4;
  for (int pair = 0; pair < layout.key_pairs; ++pair) store(column + pair * kLineBytes, pairs[pair]);

  const int size = attention.value_size;
  Floats largest{};
  for (int at = 0; at < size; at += kLanes) {
    largest = larger(largest, magnitude(load_first(value + at, size - at)));
  }
  largest = largest_of_lanes(largest);
  store(head + layout.value_scales_at + slot * sizeof(float), largest[0] * (1 / kLargestValue));
  const Floats factor = factor_to(kLargestValue, largest);
  const int shift = slot % 2 * 16;  // Two positions share each lane.
  for (int at = 0; at < size; at += kLanes) {
    std::byte* lanes = head + layout.values_at + (at / kStripRows * kPageTokens / 2 + slot / 2) * kLineBytes +
                       at % kStripRows * 4;
    const Ints codes = nearest(load_first(value + at, size - at) * factor) & 0xFFFF;
    store(lanes, (load<Ints>(lanes) & ~(0xFFFF << shift)) | codes << shift);
  }
}

// totals[row] = `steps` lines times the pairs at `inputs + row * stride`.
// It also fetches the bytes `ahead` of those lines.
template <int Count>
KERNEL_INLINE void multiply_lines(const std::byte* lines, int steps, const std::int32_t* inputs, int stride,
                                  std::ptrdiff_t ahead, Ints (&totals)[Count][kStripVectors]) {
  UNROLL for (auto& row : totals) { UNROLL for (Ints& total : row) total = Ints{}; }
  _Pragma("GCC unroll 2") for (int step = 0; step < steps; ++step, lines += kLineBytes) {
    if (ahead != 0) {
      __builtin_prefetch(lines + ahead, 0, 2);
      __builtin_prefetch(lines + ahead + kLineBytes / 2, 0, 2);
    }
    UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
      Ints line = load<Ints>(lines + vector * sizeof(Ints));
      pin(line);
      UNROLL for (int row = 0; row < Count; ++row) {
        totals[row][vector] = dot_words(totals[row][vector], line, splat(inputs[row * stride + step]));
        pin(totals[row][vector]);
      }
    }
  }
}

// A row is one head of one token. Scores are in units of log2(e), so that powers are of two.
class Attender {
 public:
  explicit Attender(const AttentionTask& task)
      : task_(task),
        attention_(*task.attention),
        layout_(attention_.key_size, attention_.value_size),
        rows_(task.queries.count * task.heads),
        query_stride_(round_up(attention_.key_size, kLanes) / 2),
        sum_stride_(layout_.value_strips * kStripVectors) {}

  void run() {
    begin();
    const int end = attention_.last_visible(task_.first_position + task_.queries.count - 1, task_.length) + 1;
    for (int page = attention_.first_visible(task_.first_position) / kPageTokens; page * kPageTokens < end;
         ++page) {
      const int keys = smaller(kPageTokens, end - page * kPageTokens);
      const std::byte* head = task_.pages[page] + task_.offset;
      const std::ptrdiff_t next =
          (page + 1) * kPageTokens < end ? task_.pages[page + 1] - task_.pages[page] : 0;
      for (size_t at = layout_.key_scales_at; at < layout_.bytes; at += kCacheLine) {
        __builtin_prefetch(head + next + at);
      }
      score(head, keys, next);
      if (attention_.reach > 0) add_distances(page * kPageTokens, keys);
      weigh(head, page * kPageTokens);
      add_values(head, keys, next);
    }
    end_rows();
  }

 private:
  void begin() {
    for (int row = 0; row < rows_; ++row) {
      const int head = row % task_.heads;
      const float* query = task_.queries[row / task_.heads] + head * attention_.key_size;
      query_scales_[row] = quantize_key(query, attention_.key_size, queries_ + row * query_stride_) *
                           attention_.scale * kLog2E;
      positions_[row] = task_.first_position + row / task_.heads;
      peaks_[row] = task_.sinks ? task_.sinks[head] * kLog2E : kMasked;
      totals_[row] = Floats{task_.sinks ? 1.0F : 0.0F};
    }
    std::memset(sums_, 0, rows_ * sum_stride_ * sizeof(Floats));
  }

  void score(const std::byte* head, int keys, std::ptrdiff_t next) {
    for (int strip = 0; strip * kStripRows < keys; ++strip) {
      const std::byte* scales = head + layout_.key_scales_at + strip * kLineBytes;
      for_each_tile(next, [&]<int Count>(int first, std::ptrdiff_t ahead) KERNEL_LAMBDA {
        Ints products[Count][kStripVectors];
        multiply_lines(head + strip * layout_.key_pairs * kLineBytes, layout_.key_pairs,
                       queries_ + first * query_stride_, query_stride_, ahead, products);
        UNROLL for (int row = 0; row < Count; ++row) {
          UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
            scores_[first + row][strip * kStripVectors + vector] = to_floats(products[row][vector]) *
                                                                   load(scales + vector * sizeof(Floats)) *
                                                                   query_scales_[first + row];
          }
        }
      });
    }
  }

  void add_distances(int page_start, int keys) {
    for (int row = 0; row < rows_; ++row) {
      const int head = row % task_.heads;
      const int entry = attention_.reach + page_start - positions_[row];
      float gathered[kPageTokens];
      const float* added = gathered;
      if (task_.distance_bias) {
        added = task_.distance_bias + head * (2 * attention_.reach + 1) + entry;
      } else {
        const auto& [of_queries, of_keys] = task_.relative;
        for (int key = 0; key < keys; ++key) {
          const int column = head * of_keys.width + static_cast<int>(task_.distance_buckets[entry + key]);
          gathered[key] = of_queries[row / task_.heads][column] + of_keys[page_start + key][column];
        }
      }
      for (int at = 0; at < keys; at += kLanes) {
        Floats& scores = scores_[row][at / kLanes];
        scores = multiply_add(load_first(added + at, keys - at), splat(kLog2E), scores);
      }
    }
  }

  // Turns each row's scores into integer weights on the page's values, and updates its softmax.
  // Each loop is short and its rows are independent, which hides the latency of the reductions.
  void weigh(const std::byte* head, int page_start) {
    const float cap = attention_.soft_cap * kLog2E;
    for (int row = 0; row < rows_; ++row) {
      const int first = attention_.first_visible(positions_[row]) - page_start;
      const int last = attention_.last_visible(positions_[row], task_.length) - page_start;
      auto& scores = scores_[row];
      if (cap > 0) {
        for (Floats& score : scores) score = hyperbolic_tangent(score * (1 / cap)) * cap;
      }
      if (first > 0 || last < kPageTokens - 1) {
        for (int vector = 0; vector < kPageVectors; ++vector) {
          const Ints slots = kLaneNumbers + vector * kLanes;
          scores[vector] = (slots >= first) & (slots <= last) ? scores[vector] : splat(kMasked);
        }
      }
      Floats peak = splat(peaks_[row]);
      UNROLL for (const Floats& score : scores) peak = larger(peak, score);
      peak = largest_of_lanes(peak);
      decays_[row] = power_of_two(peaks_[row] - peak)[0];
      peaks_[row] = peak[0];
    }
    for (int row = 0; row < rows_; ++row) {
      Floats total = totals_[row] * decays_[row];
      Floats largest{};
      UNROLL for (int vector = 0; vector < kPageVectors; ++vector) {
        Floats& score = scores_[row][vector];
        const Ints visible = score != kMasked;
        const Floats weight = Floats(Ints(power_of_two(score - peaks_[row])) & visible);
        total += weight;
        score =
            Floats(Ints(weight * load(head + layout_.value_scales_at + vector * sizeof(Floats))) & visible);
        largest = larger(largest, score);
      }
      totals_[row] = total;
      weight_scales_[row] = largest_of_lanes(largest)[0] * (1 / kLargestWeight);
    }
    for (int row = 0; row < rows_; ++row) {
      scale_to_words(reinterpret_cast<const float*>(scores_[row]), kPageTokens,
                     factor_to(1, splat(weight_scales_[row])), weights_[row]);
    }
  }

  void add_values(const std::byte* head, int keys, std::ptrdiff_t next) {
    for (int strip = 0; strip < layout_.value_strips; ++strip) {
      for_each_tile(next, [&]<int Count>(int first, std::ptrdiff_t ahead) KERNEL_LAMBDA {
        Ints products[Count][kStripVectors];
        multiply_lines(head + layout_.values_at + strip * kPageTokens / 2 * kLineBytes, divide_up(keys, 2),
                       weights_[first], kPageTokens / 2, ahead, products);
        UNROLL for (int row = 0; row < Count; ++row) {
          UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
            Floats& sum = sums_[(first + row) * sum_stride_ + strip * kStripVectors + vector];
            sum = multiply_add(to_floats(products[row][vector]), splat(weight_scales_[first + row]),
                               sum * decays_[first + row]);
          }
        }
      });
    }
  }

  void end_rows() {
    const int size = attention_.value_size;
    for (int row = 0; row < rows_; ++row) {
      float* out = task_.out[row / task_.heads] + row % task_.heads * size;
      const Floats factor = 1.0F / sum_of_lanes(totals_[row]);
      for (int at = 0; at < size; at += kLanes) {
        store_first(out + at, sums_[row * sum_stride_ + at / kLanes] * factor, size - at);
      }
    }
  }

  // Only the first tile fetches the next page, so the others' loops are compiled without that.
  template <class Tile>
  KERNEL_INLINE void for_each_tile(std::ptrdiff_t next, const Tile& tile) {
    in_tiles<kTileTokens>(rows_, [&]<int Count>(int first) KERNEL_LAMBDA {
      if (first == 0 && next != 0) return tile.template operator()<Count>(first, next);
      tile.template operator()<Count>(first, 0);
    });
  }

  const AttentionTask task_;
  const Attention& attention_;
  const HeadLayout layout_;
  const int rows_;
  const int query_stride_;  // Pairs.
  const int sum_stride_;    // Vectors.

  int positions_[kMaxAttentionRows];
  float query_scales_[kMaxAttentionRows];
  float peaks_[kMaxAttentionRows];    // The largest score so far.
  Floats totals_[kMaxAttentionRows];  // The sum of 2^(score - peak) so far, by lanes.
  // For the current page:
  float decays_[kMaxAttentionRows];  // What a higher peak does to all that came before.
  float weight_scales_[kMaxAttentionRows];
  Floats scores_[kMaxAttentionRows][kPageVectors];
  std::int32_t weights_[kMaxAttentionRows][kPageTokens / 2];

  std::int32_t queries_[kMaxAttentionRows * kMaxHeadSize / 2];
  Floats sums_[kMaxAttentionRows * kMaxHeadSize / kLanes];  // The weighted values so far.
};

inline void attend(const AttentionTask& task) { Attender(task).run(); }

}  // namespace
}  // namespace rushlight::cpu
