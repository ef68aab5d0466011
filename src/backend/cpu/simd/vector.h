#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#include "backend/cpu/layout.h"

// Vectors of the instruction set that this file is compiled for. Kernels have internal linkage, or the
// linker could keep one level's copy of a function and hand it to another.

#if defined(RUSHLIGHT_PORTABLE)
#include "backend/cpu/simd/portable.h"
#elif defined(__aarch64__)
#include "backend/cpu/simd/neon.h"
#elif defined(__AVX512VNNI__)
#include "backend/cpu/simd/avx512.h"
#else
#include "backend/cpu/simd/avx2.h"
#endif

namespace rushlight::cpu {
namespace {

// A tile is one strip by this many tokens: what the registers hold beside the operands.
constexpr int kStripVectors = kStripRows / kLanes;
constexpr int kTileTokens = kLanes == 16 ? 6 : kLanes == 8 ? 2 : 3;

constexpr int smaller(int a, int b) { return a < b ? a : b; }

// Makes the compiler compute `value` here, in a register. Otherwise it reorders a tile's integer sums
// into a tree, and spills.
template <class Vector>
KERNEL_INLINE void pin([[maybe_unused]] Vector& value) {
#if defined(RUSHLIGHT_PORTABLE)
#elif defined(__aarch64__)
  asm volatile("" : "+w"(value));
#else
  asm volatile("" : "+v"(value));
#endif
}

// Makes the compiler read memory afresh, rather than keep copies that it has no registers for.
KERNEL_INLINE void forget_memory() { asm volatile("" ::: "memory"); }

constexpr int kCacheLine = 64;

// Called for each `Bytes` of a long run of memory, once for each of `Parts`. It brings the bytes about
// 20 KB further on into the L2 cache, from four pages in turn since one stream keeps too few requests in
// flight, and those that are `Near` into L1. On Zen 3 that streams 15% faster than one plain prefetch.
template <int Bytes, int Near, int Parts = 1>
KERNEL_INLINE void prefetch_stream(const std::byte* at, int part = 0) {
  constexpr int kPage = 4096;
  constexpr int kPages = 4;
  constexpr int kLines = round_up(divide_up(Bytes, kCacheLine), kPages);
  const size_t offset = reinterpret_cast<std::uintptr_t>(at) % (kPages * kPage);
  const std::byte* far = at - offset + (kPages + 1) * kPage + offset / kPages;
  UNROLL for (int line = part * kLines / Parts; line < (part + 1) * kLines / Parts; ++line) {
    __builtin_prefetch(far + line % kPages * kPage + line / kPages * kCacheLine, 0, 2);
    if (line * kCacheLine < Bytes) __builtin_prefetch(at + Near + line * kCacheLine);
  }
}

// Rows are too far apart for the processor to see that they are read in turn.
KERNEL_INLINE void prefetch_row(const float* row, int count) {
  for (int at = 0; at < count; at += kCacheLine / sizeof(float)) __builtin_prefetch(row + at);
}

template <class Vector = Floats>
KERNEL_INLINE Vector load(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
KERNEL_INLINE void store(void* to, Vector vector) {
  std::memcpy(to, &vector, sizeof vector);
}

// The first `count` lanes; the others read as zero. A row's tail takes the same arithmetic as the rest.
KERNEL_INLINE Floats load_first(const float* from, int count) {
  if (count >= kLanes) [[likely]]
    return load(from);
  Floats vector{};
  if (count > 0) std::memcpy(&vector, from, count * sizeof(float));
  return vector;
}

KERNEL_INLINE void store_first(float* to, Floats vector, int count) {
  if (count >= kLanes) [[likely]]
    return store(to, vector);
  if (count > 0) std::memcpy(to, &vector, count * sizeof(float));
}

KERNEL_INLINE Floats splat(float value) { return value - Floats{}; }
KERNEL_INLINE Ints splat(std::int32_t value) { return value + Ints{}; }
KERNEL_INLINE Floats to_floats(Ints values) { return __builtin_convertvector(values, Floats); }
KERNEL_INLINE Floats magnitude(Floats values) { return Floats(Ints(values) & 0x7FFFFFFF); }

// A count that is not a constant is put in every lane, which halves the cost of the shift on x86.
KERNEL_INLINE Ints shift_right(Ints values, int count) {
  Ints counts = splat(count);
#if defined(__x86_64__) && !defined(RUSHLIGHT_PORTABLE)
  if (!__builtin_constant_p(count)) asm("" : "+v"(counts));
#endif
  return values >> counts;
}

// Lane i takes lane i ^ Distance.
template <int Distance, class Vector, int... Lane>
KERNEL_INLINE Vector exchange(Vector vector, std::integer_sequence<int, Lane...>) {
  return __builtin_shufflevector(vector, vector, (Lane ^ Distance)...);
}
template <int Distance, class Vector>
KERNEL_INLINE Vector exchange(Vector vector) {
  return exchange<Distance>(vector, std::make_integer_sequence<int, kLanes>());
}

template <int... Lane>
constexpr Ints lane_numbers(std::integer_sequence<int, Lane...>) {
  return Ints{Lane...};
}
constexpr Ints kLaneNumbers = lane_numbers(std::make_integer_sequence<int, kLanes>());

// The sum, or the largest, of all lanes, in every lane.
template <class Vector, int Distance = kLanes / 2>
KERNEL_INLINE Vector sum_of_lanes(Vector vector) {
  vector += exchange<Distance>(vector);
  if constexpr (Distance > 1) vector = sum_of_lanes<Vector, Distance / 2>(vector);
  return vector;
}
template <int Distance = kLanes / 2>
KERNEL_INLINE Floats largest_of_lanes(Floats vector) {
  vector = larger(vector, exchange<Distance>(vector));
  if constexpr (Distance > 1) vector = largest_of_lanes<Distance / 2>(vector);
  return vector;
}

// The even lanes of `a` and then of `b`, or the odd ones.
template <int Odd, class Vector, int... Lane>
KERNEL_INLINE Vector alternate(Vector a, Vector b, std::integer_sequence<int, Lane...>) {
  return __builtin_shufflevector(a, b, (2 * Lane + Odd)...);
}

// Lane i combines all lanes of vectors[i % Count]. That takes a third of the work of reducing each alone.
template <int Width = kLanes, int First = 0, class Vector, int Count, class Combine>
KERNEL_INLINE Vector reduce_each(const Vector (&vectors)[Count], const Combine& combine) {
  if constexpr (Width == 1) {
    return vectors[First % Count];
  } else {
    constexpr std::make_integer_sequence<int, kLanes> kEach;
    const Vector a = reduce_each<Width / 2, First>(vectors, combine);
    const Vector b = reduce_each<Width / 2, First + Width / 2>(vectors, combine);
    return combine(alternate<0>(a, b, kEach), alternate<1>(a, b, kEach));
  }
}

// limit / largest: the factor that takes values up to `largest` into integers up to `limit`.
KERNEL_INLINE Floats factor_to(float limit, Floats largest) {
  return limit / larger(splat(0x1p-100F), largest);
}

// Calls `tile.operator()<Count>(first)` over `count` items, `Most` at a time and then the rest.
template <int Most, class Tile>
KERNEL_INLINE void in_tiles(int count, const Tile& tile, int first = 0) {
  for (; first + Most <= count; first += Most) tile.template operator()<Most>(first);
  if constexpr (Most > 1) in_tiles<Most - 1>(count, tile, first);
}

}  // namespace
}  // namespace rushlight::cpu
