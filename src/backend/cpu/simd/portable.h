#pragma once

#include "backend/cpu/simd/types.h"
#include "formats/half.h"

// The vector header in plain C++, for any processor; it defines what the others must do.
// It has the shape of AVX-512, so the tiles of that level are tested on every machine.
namespace rushlight::cpu {
namespace {

template <class Result, class Lane>
Result each_lane(const Lane& lane) {
  Result result;
  for (int index = 0; index < kLanes; ++index) result[index] = lane(index);
  return result;
}

// a * b + sum, with one rounding or two.
inline Floats multiply_add(Floats a, Floats b, Floats sum) { return a * b + sum; }
// `b` where either is NaN.
inline Floats larger(Floats a, Floats b) { return a > b ? a : b; }
inline Floats from_halves(Words halves) {
  return each_lane<Floats>([&](int lane) { return half_to_float(halves[lane]); });
}
// Ties to even, for magnitudes below 2^22.
inline Ints nearest(Floats values) { return Ints(values + 0x1.8p23F) - 0x4B400000; }
inline Ints from_bytes(Bytes bytes) { return __builtin_convertvector(bytes, Ints) & 0xFF; }
// For values that fit.
inline Words to_words(Ints values) { return __builtin_convertvector(values, Words); }
inline Bytes to_bytes(Ints values) { return __builtin_convertvector(values, Bytes); }
// Replaces each byte, from 0 to 15, with that entry of the table.
inline Ints look_up(const std::int8_t (&table)[16], Ints indexes) {
  return each_lane<Ints>([&](int lane) {
    std::uint32_t entries = 0;
    for (int shift = 0; shift < 32; shift += 8) {
      entries |= (table[indexes[lane] >> shift & 15] & 0xFFU) << shift;
    }
    return static_cast<std::int32_t>(entries);
  });
}

// Adds the two products of signed 16-bit halves in each lane.
inline Ints dot_words(Ints sum, Ints a, Ints b) {
  return sum + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
}

// Adds the four products of an unsigned and a signed byte in each lane to a partial sum. With narrow
// partials, that sum is two 16-bit halves of two products each, and `dot_words` widens it. With signed
// codes, both bytes are signed.
constexpr bool kNarrowPartials = false;
constexpr bool kSignedCodes = false;
inline Ints dot_bytes(Ints partial, Ints codes, Ints inputs) {
  using Signed [[gnu::vector_size(sizeof(Ints))]] = std::int16_t;
  using Unsigned [[gnu::vector_size(sizeof(Ints))]] = std::uint16_t;
  const auto even = Ints(Signed(Unsigned(codes) & 0xFF) * (Signed(inputs) << 8 >> 8));
  const auto odd = Ints(Signed(Unsigned(codes) >> 8) * (Signed(inputs) >> 8));
  return partial + (even << 16 >> 16) + (even >> 16) + (odd << 16 >> 16) + (odd >> 16);
}

}  // namespace
}  // namespace rushlight::cpu
