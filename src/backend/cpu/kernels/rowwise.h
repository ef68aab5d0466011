#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/kernels/functions.h"

// Kernels that pass once or twice over a row: the ends of a product, norms and rotation.
namespace rushlight::cpu {
namespace {

KERNEL_INLINE void put_first(float* out, Floats values, int count, Write write) {
  store_first(out, write == Write::kAdd ? values + load_first(out, count) : values, count);
}

inline void finish(Rows out, const float* sums, const Epilogue& given) {
  constexpr int kRowsAhead = 12;
  const Epilogue epilogue = given;
  Floats bias[kStripVectors] = {};
  UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
    if (epilogue.bias)
      bias[vector] = load_first(epilogue.bias + vector * kLanes, out.width - vector * kLanes);
  }
  for (int token = 0; token < out.count; ++token) {
    if (token + kRowsAhead < out.count) prefetch_row(out[token + kRowsAhead], kStripRows);
    UNROLL for (int column = 0; column < kStripRows; column += kLanes) {
      const int at = token * kStripRows + column;
      Floats values =
          activate(epilogue.activation, (load(sums + at) + bias[column / kLanes]) * epilogue.scale);
      if (epilogue.factors) values *= load(epilogue.factors + at);
      put_first(out[token] + column, values, out.width - column, epilogue.write);
    }
  }
}

inline void gate(float* out, const float* in, const float* gates, int width, Activation activation,
                 float scale, Write write) {
  for (int at = 0; at < width; at += kLanes) {
    Floats values = load_first(in + at, width - at) * scale;
    if (gates) values *= activate(activation, load_first(gates + at, width - at));
    put_first(out + at, values, width - at, write);
  }
}

// The sum of (value - center)^Power, in every lane.
template <int Power>
KERNEL_INLINE Floats moment(const float* values, int count, Floats center = Floats{}) {
  const auto add = [](Floats sum, Floats offset) {
    return Power == 1 ? sum + offset : multiply_add(offset, offset, sum);
  };
  Floats even{};
  Floats odd{};
  int at = 0;
  for (; at + 2 * kLanes <= count; at += 2 * kLanes) {
    even = add(even, load(values + at) - center);
    odd = add(odd, load(values + at + kLanes) - center);
  }
  for (; at < count; at += kLanes) {
    even = add(even, kLaneNumbers < count - at ? load_first(values + at, count - at) - center : Floats{});
  }
  return sum_of_lanes(even + odd);
}

inline void normalize(float* out, const float* in, const NormView& view, Write write) {
  const NormView norm = view;
  const auto width = static_cast<float>(norm.width);
  const Floats mean = norm.centered ? moment<1>(in, norm.width) / width : Floats{};
  const float factor = 1 / __builtin_sqrtf(moment<2>(in, norm.width, mean)[0] / width + norm.epsilon);
  for (int at = 0; at < norm.width; at += kLanes) {
    const int count = norm.width - at;
    Floats values = (load_first(in + at, count) - mean) * factor;
    if (norm.weight) values *= load_first(norm.weight + at, count);
    if (norm.bias) values += load_first(norm.bias + at, count);
    put_first(out + at, values, count, write);
  }
}

// The compiler vectorizes these loops. With no sums and no contraction, that changes no bit.
template <int Step>
KERNEL_INLINE void rotate_pairs(float* __restrict firsts, float* __restrict seconds,
                                const float* __restrict angles, int pairs) {
  for (int pair = 0; pair < pairs; ++pair) {
    const float first = firsts[pair * Step];
    const float second = seconds[pair * Step];
    firsts[pair * Step] = first * angles[pair] - second * angles[pairs + pair];
    seconds[pair * Step] = second * angles[pair] + first * angles[pairs + pair];
  }
}

KERNEL_INLINE void rotate(float* head, const float* angles, int size, Pairing pairing) {
  if (pairing == Pairing::kHalves) return rotate_pairs<1>(head, head + size / 2, angles, size / 2);
  rotate_pairs<2>(head, head + 1, angles, size / 2);
}

}  // namespace
}  // namespace rushlight::cpu
