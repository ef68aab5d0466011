#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/functions.h"

// Recurrent layers step token by token in prefill as in decode, so the two round alike.
namespace rushlight::cpu {
namespace {

inline void convolve(const ConvolutionTask& given) {
  const ConvolutionTask task = given;
  for (int token = 0; token < task.channels.count; ++token) {
    for (int at = 0; at < task.channels.width; at += kLanes) {
      const int count = task.channels.width - at;
      // From the newest tap to the oldest, each moving one place back in the state.
      Floats value = load_first(task.channels[token] + at, count);
      Floats sum = multiply_add(value, load_first(task.weights[task.state.count] + at, count),
                                task.bias ? load_first(task.bias + at, count) : Floats{});
      for (int tap = task.state.count - 1; tap >= 0; --tap) {
        const Floats older = load_first(task.state[tap] + at, count);
        store_first(task.state[tap] + at, value, count);
        sum = multiply_add(older, load_first(task.weights[tap] + at, count), sum);
        value = older;
      }
      store_first(task.channels[token] + at, times_sigmoid(sum, sum), count);
    }
  }
}

// sums = the sum over the state's rows of factors[row] * row_of(row, vector).
// Even and odd rows add up apart, to hide the latency of the additions.
template <class RowOf>
KERNEL_INLINE void weigh_rows(const float* factors, int rows, const RowOf& row_of,
                              Floats (&sums)[kStripVectors]) {
  Floats even[kStripVectors] = {};
  Floats odd[kStripVectors] = {};
  const auto add = [&](Floats(&to)[kStripVectors], int row) KERNEL_LAMBDA {
    const Floats factor = splat(factors[row]);
    UNROLL for (int vector = 0; vector < kStripVectors; ++vector) to[vector] =
        multiply_add(row_of(row, vector), factor, to[vector]);
  };
  for (int row = 0; row + 1 < rows; row += 2) {
    add(even, row);
    add(odd, row + 1);
  }
  if (rows % 2 != 0) add(even, rows - 1);
  UNROLL for (int vector = 0; vector < kStripVectors; ++vector) sums[vector] = even[vector] + odd[vector];
}

inline void recur(const RecurrenceTask& given) {
  const RecurrenceTask task = given;
  auto* __restrict state = reinterpret_cast<Floats(*)[kStripVectors]>(task.state);
  const int size = task.heads.keys.width;
  const int width = task.out.width;
  for (int token = 0; token < task.out.count; ++token) {
    const float* key = task.heads.keys[token];
    // The next token's rows are far away, and the next task's state follows this one's.
    for (int at = 0; at < size; at += 16) {
      __builtin_prefetch(task.heads.keys[token + 1] + at);
      __builtin_prefetch(task.heads.queries[token + 1] + at);
    }
    for (int at = 0; at < width; at += 16) {
      __builtin_prefetch(task.heads.values[token + 1] + at);
      __builtin_prefetch(task.out[token + 1] + at, 1);
    }
    __builtin_prefetch(task.steps[token + 1]);

    const float raw_step = task.steps[token][0] + task.step_bias;
    const float step = raw_step > 20 ? raw_step : __builtin_log1pf(__builtin_expf(raw_step));
    const Floats decay = power_of_two(splat(task.rate * step * kLog2E));
    Floats values[kStripVectors];
    Floats updates[kStripVectors];
    UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
      values[vector] = load_first(task.heads.values[token] + vector * kLanes, width - vector * kLanes);
      updates[vector] = values[vector] * step;
    }
    if (task.strengths.data) {
      const Floats strength = activate(Activation::kSigmoid, splat(task.strengths[token][0]));
      weigh_rows(key, size, [&](int row, int vector) KERNEL_LAMBDA { return state[row][vector]; }, updates);
      UNROLL for (int vector = 0; vector < kStripVectors; ++vector) updates[vector] =
          (values[vector] - updates[vector] * decay) * strength;
    }

    Floats results[kStripVectors];
    const auto updated = [&](int row, int vector) KERNEL_LAMBDA {
      if (vector * kLanes % 16 == 0) __builtin_prefetch(&state[token == 0 ? row + size : row][vector], 0, 2);
      return state[row][vector] = multiply_add(splat(key[row]), updates[vector], state[row][vector] * decay);
    };
    weigh_rows(task.heads.queries[token], size, updated, results);
    UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
      store_first(task.out[token] + vector * kLanes,
                  multiply_add(values[vector], splat(task.skip), results[vector]), width - vector * kLanes);
    }
  }
}

}  // namespace
}  // namespace rushlight::cpu
