#include "backend/cpu/recurrent_ops.h"

#include <algorithm>

#include "base/thread_pool.h"

namespace rushlight::cpu {
namespace {

constexpr int kTaskChannels = 512;

// `work(sequence, part)`. Parts are outermost, so that each thread gets some of a long sequence.
template <class Work>
void for_each_part(int threads, int parts, const Batch& batch, const Work& work) {
  const auto sequences = static_cast<int>(batch.sequences.size());
  parallel_for(threads, parts * sequences,
               [&](int task) { work(batch.sequences[task % sequences], task / sequences); });
}

}  // namespace

size_t recurrent_state_bytes(const Recurrence& recurrence) {
  return sizeof(float) * recurrence.heads * recurrence.key_size * round_up(recurrence.value_size, kStripRows);
}

void run_convolution(const Kernels& kernels, int threads, Rows channels, const Convolution& convolution,
                     const Batch& batch) {
  for_each_part(
      threads, divide_up(channels.width, kTaskChannels), batch,
      [&](const Batch::Sequence& sequence, int part) {
        const int first = part * kTaskChannels;
        const int width = std::min(kTaskChannels, channels.width - first);
        const auto table = [&](float* data, int rows) {
          return Rows{data + first, rows, width, static_cast<size_t>(channels.width)};
        };
        const Rows state =
            table(reinterpret_cast<float*>(sequence.state + convolution.state_offset), convolution.taps - 1);
        for (int row = 0; sequence.first_position == 0 && row < state.count; ++row) {
          std::fill_n(state[row], width, 0);
        }
        kernels.convolve({.channels = channels.slice(sequence.first_row, sequence.rows).columns(first, width),
                          .weights = table(const_cast<float*>(convolution.weights.get()), convolution.taps),
                          .state = state,
                          .bias = convolution.bias ? convolution.bias.get() + first : nullptr});
      });
}

void run_recurrence(const Kernels& kernels, int threads, Rows out, const Heads& heads, Rows steps,
                    Rows strengths, const Recurrence& recurrence, const Batch& batch) {
  const int strips = divide_up(recurrence.value_size, kStripRows);
  const int size = recurrence.key_size;
  for_each_part(threads, recurrence.heads * strips, batch, [&](const Batch::Sequence& sequence, int part) {
    const int head = part / strips;
    const int column = head * recurrence.value_size + part % strips * kStripRows;
    const int width = std::min(kStripRows, (head + 1) * recurrence.value_size - column);
    const auto own = [&](Rows rows, int first, int count) {
      return rows.slice(sequence.first_row, sequence.rows).columns(first, count);
    };
    float* state = reinterpret_cast<float*>(sequence.state + recurrence.state_offset) +
                   static_cast<size_t>(part) * size * kStripRows;
    if (sequence.first_position == 0) std::fill_n(state, size * kStripRows, 0);
    kernels.recur(
        {.state = state,
         .heads = {own(heads.queries, recurrence.key_head(head) * size, size),
                   own(heads.keys, recurrence.key_head(head) * size, size), own(heads.values, column, width)},
         .steps = own(steps, head, 1),
         .strengths = strengths.data ? own(strengths, head, 1) : Rows{},
         .rate = recurrence.rates.get()[head],
         .step_bias = recurrence.step_bias.get()[head],
         .skip = recurrence.skips ? recurrence.skips.get()[head] : 0,
         .out = own(out, column, width)});
  });
}

}  // namespace rushlight::cpu
