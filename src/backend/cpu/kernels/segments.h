#pragma once

#include "backend/cpu/kernels/rowwise.h"

// A softmax is taken over fixed segments of positions, which are then merged in order. So threads can divide
// the keys of one token, and get the bits that one thread would.
namespace rushlight::cpu {
namespace {

// What one segment adds up to, for each row: the weighted values, the sum of the weights, and the peak score
// that they are relative to. The last two fill a vector each.
struct Tally {
  Floats* data;
  int value_vectors;

  KERNEL_INLINE Floats* values(int row) const { return data + row * (value_vectors + kStripVectors); }
  KERNEL_INLINE Floats& total(int row) const { return values(row)[value_vectors]; }
  KERNEL_INLINE Floats& peak(int row) const { return values(row)[value_vectors + 1]; }
};

// A segment that a row cannot see changes nothing: its factor is exactly 0, and the other's exactly 1.
inline void merge(Tally into, Tally from, int rows) {
  for (int row = 0; row < rows; ++row) {
    const Floats peak = larger(into.peak(row), from.peak(row));
    const Floats kept = power_of_two(into.peak(row) - peak);
    const Floats added = power_of_two(from.peak(row) - peak);
    for (int vector = 0; vector <= into.value_vectors; ++vector) {  // The total too.
      into.values(row)[vector] =
          multiply_add(from.values(row)[vector], added, into.values(row)[vector] * kept);
    }
    into.peak(row) = peak;
  }
}

inline void write_results(const AttentionTask& task, Tally tally) {
  const int size = task.attention->value_size;
  for (int token = 0, row = 0; token < task.out.count; ++token) {
    for (int head = 0; head < task.heads; ++head, ++row) {
      Floats total = tally.total(row);
      if (task.sinks) total += power_of_two(clamp(task.sinks[head] * kLog2E - tally.peak(row), 127));
      const Floats factor = 1.0F / total;
      for (int at = 0; at < size; at += kLanes) {
        store_first(task.out[token] + head * size + at, tally.values(row)[at / kLanes] * factor, size - at);
      }
    }
  }
}

}  // namespace
}  // namespace rushlight::cpu
