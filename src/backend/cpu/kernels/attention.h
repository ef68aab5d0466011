#pragma once

#include "backend/cpu/kernels/pages.h"
#include "backend/cpu/kernels/segments.h"

// Attention in 16-bit integers, which multiply twice as fast as floats and are as precise as halves.
//
// A row meets its keys a page at a time, with a running softmax in each segment. Integer sums are exact
// and a masked key adds zero, so prefill and decode round alike.
namespace rushlight::cpu {
namespace {

constexpr int kPageVectors = kPageTokens / kLanes;
constexpr float kMasked = -1e30F;
constexpr float kLowestPeak = -1e29F;  // So far above kMasked that a masked key weighs exactly nothing.
// A page's largest weight is 2 to this, so that its 64 products with values fit 31 bits.
constexpr float kWeightBits = 31 - 6 - kValueBits - 0.01F;

// One of the pairs that each lane of a line holds.
template <int PairsPerLine>
KERNEL_INLINE Ints pair_of(Ints line, int pair) {
  using Halves [[gnu::vector_size(sizeof(Ints))]] = std::int16_t;
  return PairsPerLine == 1 ? line : Ints(Halves(pair == 0 ? line << 8 : line) >> 8);
}

// totals[row] = `count` lines times the pairs at `inputs + row * stride`.
// It also fetches the bytes `ahead` of those lines.
template <int PairsPerLine, int Count>
KERNEL_INLINE void multiply_lines(const std::byte* lines, int count, const std::int32_t* inputs, int stride,
                                  std::ptrdiff_t ahead, Ints (&totals)[Count][kStripVectors]) {
  UNROLL for (auto& row : totals) { UNROLL for (Ints& total : row) total = Ints{}; }
  _Pragma("GCC unroll 2") for (int line = 0; line < count;
                               ++line, lines += kLineBytes, inputs += PairsPerLine) {
    if (ahead != 0) {
      __builtin_prefetch(lines + ahead, 0, 2);
      __builtin_prefetch(lines + ahead + kLineBytes / 2, 0, 2);
    }
    UNROLL for (int pair = 0; pair < PairsPerLine; ++pair) {
      UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
        Ints pairs = pair_of<PairsPerLine>(load<Ints>(lines + vector * sizeof(Ints)), pair);
        pin(pairs);
        UNROLL for (int row = 0; row < Count; ++row) {
          totals[row][vector] = dot_words(totals[row][vector], pairs, splat(inputs[row * stride + pair]));
          pin(totals[row][vector]);
        }
      }
    }
  }
}

// A row is one head of one token. Scores are in units of log2(e), so that powers are of two.
template <int PairsPerLine>
class Attender {
 public:
  explicit Attender(const AttentionTask& task)
      : task_(task),
        attention_(*task.attention),
        layout_(task_.layout),
        rows_(task.queries.count * task.heads),
        query_stride_(round_up(attention_.key_size, kLanes) / 2) {
    for (int token = 0; token < task_.queries.count; ++token) {
      prefetch_row(task_.queries[token], task_.queries.width);
    }
    for (int token = 0, row = 0; token < task_.queries.count; ++token) {
      prefetch_row(task_.out[token], task_.out.width);
      const int position = task_.first_position + token;
      for (int head = 0; head < task_.heads; ++head, ++row) {
        const float* query = task_.queries[token] + head * attention_.key_size;
        query_scales_[row] = quantize_key(query, attention_.key_size, queries_ + row * query_stride_) *
                             attention_.scale * kLog2E;
        visible_[row] = {attention_.first_visible(position), attention_.last_visible(position, task_.length)};
      }
    }
  }

  void add_up(int segment, Tally tally) {
    constexpr int kSegmentPages = kSegmentTokens / kPageTokens;
    for (int row = 0; row < kMaxAttentionRows; row += kLanes) {
      store(peaks_ + row, splat(kLowestPeak));
      store(page_peaks_ + row, splat(kLowestPeak));
    }
    std::memset(tally.data, 0, (tally.values(rows_) - tally.data) * sizeof(Floats));
    const int end = visible_[rows_ - 1].last + 1;
    const int first_page = visible_[0].first / kPageTokens;
    for (int page = segment * kSegmentPages; page < (segment + 1) * kSegmentPages && page * kPageTokens < end;
         ++page) {
      if (page < first_page) continue;
      const int keys = smaller(kPageTokens, end - page * kPageTokens);
      const std::byte* head = task_.pages[page] + task_.offset;
      const std::ptrdiff_t next =
          (page + 1) * kPageTokens < end ? task_.pages[page + 1] - task_.pages[page] : 0;
      for (size_t at = layout_.key_scales_at; at < layout_.bytes; at += kCacheLine) {
        __builtin_prefetch(head + next + at);
      }
      score(head, keys, next);
      if (attention_.reach > 0) add_distances(page * kPageTokens, keys);
      weigh(head, page * kPageTokens, tally);
      add_values(head, keys, next, tally);
    }
    for (int row = 0; row < rows_; ++row) {
      tally.total(row) = sum_of_lanes(tally.total(row));
      tally.peak(row) = splat(peaks_[row]);
    }
  }

 private:
  void score(const std::byte* head, int keys, std::ptrdiff_t next) {
    for (int strip = 0; strip * kStripRows < keys; ++strip) {
      const std::byte* scales = head + layout_.key_scales_at + strip * kLineBytes;
      for_each_tile(next, [&]<int Count>(int first, std::ptrdiff_t ahead) KERNEL_LAMBDA {
        Ints products[Count][kStripVectors];
        multiply_lines<PairsPerLine>(head + strip * layout_.key_lines * kLineBytes, layout_.key_lines,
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
      const int entry = attention_.reach + page_start - (task_.first_position + row / task_.heads);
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

  // Turns each row's scores into integer weights on the page's values, and updates its softmax. A value's
  // scale joins its score as a logarithm, so that one peak serves both the softmax and the rounding.
  // Each loop is short and its rows are independent, which hides their latency.
  void weigh(const std::byte* head, int page_start, Tally tally) {
    Floats logarithms[kPageVectors];
    Floats inverses[kPageVectors];
    UNROLL for (int vector = 0; vector < kPageVectors; ++vector) {
      // A slot that nothing was stored in may hold anything.
      logarithms[vector] =
          clamp(load(head + layout_.value_scales_at + vector * sizeof(Floats)), kLargestLogarithm);
      inverses[vector] = power_of_two(-logarithms[vector]);
    }
    const float cap = attention_.soft_cap * kLog2E;
    for (int row = 0; row < rows_; ++row) {
      const int first = visible_[row].first - page_start;
      const int last = visible_[row].last - page_start;
      const bool partly = first > 0 || last < kPageTokens - 1;
      if (cap > 0) {
        for (Floats& score : scores_[row]) score = hyperbolic_tangent(score * (1 / cap)) * cap;
      }
      Floats peak = splat(kLowestPeak);
      UNROLL for (int vector = 0; vector < kPageVectors; ++vector) {
        Floats score = scores_[row][vector] + logarithms[vector];
        const Ints slots = kLaneNumbers + vector * kLanes;
        if (partly) score = (slots >= first) & (slots <= last) ? score : splat(kMasked);
        scores_[row][vector] = score;
        peak = larger(peak, score);
      }
      page_peaks_[row] = largest_of_lanes(peak)[0];
    }
    for (int row = 0; row < rows_; row += kLanes) {
      const Floats peak = larger(load(peaks_ + row), load(page_peaks_ + row));
      store(decays_ + row, power_of_two(load(peaks_ + row) - peak));
      store(weight_scales_ + row, power_of_two(load(page_peaks_ + row) - peak - kWeightBits));
      store(peaks_ + row, peak);
    }
    for (int row = 0; row < rows_; ++row) {
      Floats total{};
      UNROLL for (int vector = 0; vector < kPageVectors; ++vector) {
        const Floats weight = power_of_two(scores_[row][vector] - page_peaks_[row] + kWeightBits);
        total = multiply_add(weight, inverses[vector], total);
        store(weights_[row] + vector * kLanes / 2, to_words(nearest(weight)));
      }
      tally.total(row) = multiply_add(total, splat(weight_scales_[row]), tally.total(row) * decays_[row]);
    }
  }

  void add_values(const std::byte* head, int keys, std::ptrdiff_t next, Tally tally) {
    for (int strip = 0; strip < layout_.value_strips; ++strip) {
      for_each_tile(next, [&]<int Count>(int first, std::ptrdiff_t ahead) KERNEL_LAMBDA {
        Ints products[Count][kStripVectors];
        multiply_lines<PairsPerLine>(head + layout_.values_at + strip * layout_.value_lines * kLineBytes,
                                     divide_up(keys, 2 * PairsPerLine), weights_[first], kPageTokens / 2,
                                     ahead, products);
        UNROLL for (int row = 0; row < Count; ++row) {
          UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
            Floats& sum = tally.values(first + row)[strip * kStripVectors + vector];
            sum = multiply_add(to_floats(products[row][vector]), splat(weight_scales_[first + row]),
                               sum * decays_[first + row]);
          }
        }
      });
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
  const HeadLayout& layout_;
  const int rows_;
  const int query_stride_;  // Pairs.

  struct {
    int first;
    int last;
  } visible_[kMaxAttentionRows];  // Positions.
  float query_scales_[kMaxAttentionRows];
  float peaks_[kMaxAttentionRows];  // The largest score so far.
  // For the current page:
  float page_peaks_[kMaxAttentionRows];
  float decays_[kMaxAttentionRows];  // What a higher peak does to all that came before.
  float weight_scales_[kMaxAttentionRows];
  Floats scores_[kMaxAttentionRows][kPageVectors];
  std::int32_t weights_[kMaxAttentionRows][kPageTokens / 2];

  std::int32_t queries_[kMaxAttentionRows * kMaxHeadSize / 2];
};

inline Tally tally_at(const AttentionTask& task, float* tallies, int index) {
  const size_t floats = task.layout.tally_floats * task.queries.count * task.heads;
  return {reinterpret_cast<Floats*>(tallies + index * floats), task.layout.value_strips * kStripVectors};
}

template <int PairsPerLine>
void attend_with(const AttentionTask& task) {
  Attender<PairsPerLine> attender(task);
  if (task.tallies)
    return attender.add_up(task.first_segment + task.own_segment,
                           tally_at(task, task.tallies, task.own_segment));
  alignas(kCacheLine) float tallies[2 * kMaxTallyFloats];
  for (int index = 0; index < task.segments; ++index) {
    attender.add_up(task.first_segment + index, tally_at(task, tallies, smaller(index, 1)));
    if (index > 0)
      merge(tally_at(task, tallies, 0), tally_at(task, tallies, 1), task.queries.count * task.heads);
  }
  write_results(task, tally_at(task, tallies, 0));
}

inline void attend(const AttentionTask& task) {
  task.layout.pairs_per_line == 1 ? attend_with<1>(task) : attend_with<2>(task);
}

inline void merge_segments(const AttentionTask& task) {
  const Tally first = tally_at(task, task.tallies, 0);
  for (int index = 1; index < task.segments; ++index) {
    merge(first, tally_at(task, task.tallies, index), task.queries.count * task.heads);
  }
  write_results(task, first);
}

}  // namespace
}  // namespace rushlight::cpu
