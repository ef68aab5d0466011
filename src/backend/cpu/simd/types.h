#pragma once

#include <cstdint>

#if defined(RUSHLIGHT_PORTABLE)
#define KERNEL_INLINE inline
#define KERNEL_LAMBDA
#define UNROLL
#else
#define KERNEL_INLINE [[gnu::always_inline]] inline
#define KERNEL_LAMBDA __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#endif

namespace rushlight::cpu {
namespace {

#if defined(RUSHLIGHT_PORTABLE) || defined(__AVX512VNNI__)
constexpr int kLanes = 16;
constexpr int kRegisters = 32;
#elif defined(__aarch64__)
constexpr int kLanes = 4;
constexpr int kRegisters = 32;
#else
constexpr int kLanes = 8;
constexpr int kRegisters = 16;
#endif

// Arithmetic, shifts, comparisons and selection on these types are the compiler's. A cast between them
// keeps the bits.
using Floats [[gnu::vector_size(kLanes * 4)]] = float;
using Ints [[gnu::vector_size(kLanes * 4)]] = std::int32_t;
using Words [[gnu::vector_size(kLanes * 2)]] = std::int16_t;  // As many lanes, half as wide.
using Bytes [[gnu::vector_size(kLanes)]] = std::int8_t;

}  // namespace
}  // namespace rushlight::cpu
