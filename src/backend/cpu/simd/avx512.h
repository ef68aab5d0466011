#pragma once

#include <immintrin.h>

#include "backend/cpu/simd/types.h"

namespace rushlight::cpu {
namespace {

KERNEL_INLINE Floats multiply_add(Floats a, Floats b, Floats sum) { return _mm512_fmadd_ps(a, b, sum); }
KERNEL_INLINE Floats larger(Floats a, Floats b) { return _mm512_max_ps(a, b); }
KERNEL_INLINE Floats from_halves(Words halves) { return _mm512_cvtph_ps(__m256i(halves)); }
KERNEL_INLINE Ints nearest(Floats values) { return Ints(_mm512_cvtps_epi32(values)); }
KERNEL_INLINE Ints from_bytes(Bytes bytes) { return Ints(_mm512_cvtepu8_epi32(__m128i(bytes))); }
KERNEL_INLINE Words to_words(Ints values) { return Words(_mm512_cvtepi32_epi16(__m512i(values))); }
KERNEL_INLINE Bytes to_bytes(Ints values) { return Bytes(_mm512_cvtepi32_epi8(__m512i(values))); }
KERNEL_INLINE Ints look_up(const std::int8_t (&table)[16], Ints indexes) {
  const __m512i entries = _mm512_broadcast_i32x4(_mm_loadu_si128(reinterpret_cast<const __m128i*>(table)));
  return Ints(_mm512_shuffle_epi8(entries, __m512i(indexes)));
}

constexpr bool kNarrowPartials = false;
constexpr bool kSignedCodes = false;
KERNEL_INLINE Ints dot_bytes(Ints partial, Ints codes, Ints inputs) {
  return Ints(_mm512_dpbusd_epi32(__m512i(partial), __m512i(codes), __m512i(inputs)));
}
KERNEL_INLINE Ints dot_words(Ints sum, Ints a, Ints b) {
  return Ints(_mm512_dpwssd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
}

}  // namespace
}  // namespace rushlight::cpu
