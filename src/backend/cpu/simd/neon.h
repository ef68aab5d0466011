#pragma once

#include <arm_neon.h>

#include "backend/cpu/simd/types.h"

namespace rushlight::cpu {
namespace {

KERNEL_INLINE Floats multiply_add(Floats a, Floats b, Floats sum) { return vfmaq_f32(sum, a, b); }
KERNEL_INLINE Floats larger(Floats a, Floats b) { return a > b ? a : b; }
KERNEL_INLINE Floats from_halves(Words halves) { return vcvt_f32_f16(float16x4_t(halves)); }
KERNEL_INLINE Ints nearest(Floats values) { return vcvtnq_s32_f32(values); }
KERNEL_INLINE Ints from_bytes(Bytes bytes) {
  const uint8x8_t twice = vreinterpret_u8_u32(vdup_n_u32(__builtin_bit_cast(std::uint32_t, bytes)));
  return Ints(vmovl_u16(vget_low_u16(vmovl_u8(twice))));
}
KERNEL_INLINE Words to_words(Ints values) { return vmovn_s32(values); }
KERNEL_INLINE Bytes to_bytes(Ints values) {
  const int8x8_t twice = vmovn_s16(vcombine_s16(to_words(values), to_words(values)));
  return __builtin_bit_cast(Bytes, vget_lane_s32(vreinterpret_s32_s8(twice), 0));
}
KERNEL_INLINE Ints look_up(const std::int8_t (&table)[16], Ints indexes) {
  return Ints(vqtbl1q_s8(vld1q_s8(table), uint8x16_t(indexes)));
}

constexpr bool kNarrowPartials = false;
constexpr bool kSignedCodes = true;
KERNEL_INLINE Ints dot_bytes(Ints partial, Ints codes, Ints inputs) {
  return vdotq_s32(partial, int8x16_t(codes), int8x16_t(inputs));
}
KERNEL_INLINE Ints dot_words(Ints sum, Ints a, Ints b) {
  return sum + vpaddq_s32(vmull_s16(vget_low_s16(int16x8_t(a)), vget_low_s16(int16x8_t(b))),
                          vmull_high_s16(int16x8_t(a), int16x8_t(b)));
}

}  // namespace
}  // namespace rushlight::cpu
