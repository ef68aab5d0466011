#pragma once

#include <immintrin.h>

#include "backend/cpu/simd/types.h"

namespace rushlight::cpu {
namespace {

KERNEL_INLINE Floats multiply_add(Floats a, Floats b, Floats sum) { return _mm256_fmadd_ps(a, b, sum); }
KERNEL_INLINE Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }
KERNEL_INLINE Floats from_halves(Words halves) { return _mm256_cvtph_ps(__m128i(halves)); }
KERNEL_INLINE Ints nearest(Floats values) { return Ints(_mm256_cvtps_epi32(values)); }
KERNEL_INLINE Ints from_bytes(Bytes bytes) {
  return Ints(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(__builtin_bit_cast(long long, bytes))));
}
KERNEL_INLINE Words to_words(Ints values) {
  return Words(
      _mm_packs_epi32(_mm256_castsi256_si128(__m256i(values)), _mm256_extracti128_si256(__m256i(values), 1)));
}
KERNEL_INLINE Bytes to_bytes(Ints values) {
  const auto words = __m128i(to_words(values));
  return Bytes(_mm_cvtsi128_si64(_mm_packs_epi16(words, words)));
}
KERNEL_INLINE Ints look_up(const std::int8_t (&table)[16], Ints indexes) {
  const __m256i entries =
      _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(table)));
  return Ints(_mm256_shuffle_epi8(entries, __m256i(indexes)));
}

constexpr bool kSignedCodes = false;

#ifdef __AVXVNNI__

constexpr bool kNarrowPartials = false;
KERNEL_INLINE Ints dot_bytes(Ints partial, Ints codes, Ints inputs) {
  return Ints(_mm256_dpbusd_avx_epi32(__m256i(partial), __m256i(codes), __m256i(inputs)));
}
KERNEL_INLINE Ints dot_words(Ints sum, Ints a, Ints b) {
  return Ints(_mm256_dpwssd_avx_epi32(__m256i(sum), __m256i(a), __m256i(b)));
}

#else

constexpr bool kNarrowPartials = true;
KERNEL_INLINE Ints dot_bytes(Ints partial, Ints codes, Ints inputs) {
  return Ints(_mm256_add_epi16(__m256i(partial), _mm256_maddubs_epi16(__m256i(codes), __m256i(inputs))));
}

KERNEL_INLINE Ints dot_words(Ints sum, Ints a, Ints b) {
  return sum + Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
}

#endif

}  // namespace
}  // namespace rushlight::cpu
