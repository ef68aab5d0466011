#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "formats/half.h"
#include "shim/threads.h"

// What device code calls, as NVIDIA's headers and programming guide define it.
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(threads)

using std::isnan, std::max, std::min;

namespace shim {
// With this set, the GPU multiplies bytes wrongly.
inline const bool broken = std::getenv("SHIM_BROKEN") != nullptr;

inline int byte_of(int word, int index) { return static_cast<std::int8_t>(word >> 8 * index); }
}  // namespace shim

struct __half {
  std::uint16_t bits;
};
inline __half __ushort_as_half(std::uint16_t bits) { return {bits}; }
inline __half __float2half_rn(float value) { return {rushlight::float_to_half(value)}; }
inline float __half2float(__half value) { return rushlight::half_to_float(value.bits); }

struct __nv_bfloat16 {
  std::uint16_t bits;
};
inline std::uint16_t __bfloat16_as_ushort(__nv_bfloat16 value) { return value.bits; }
inline __nv_bfloat16 __float2bfloat16_rn(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return {static_cast<std::uint16_t>(isnan(value) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)};
}

inline float __int_as_float(int bits) { return std::bit_cast<float>(bits); }
inline int __float_as_int(float value) { return std::bit_cast<int>(value); }
inline int __float2int_rn(float value) { return isnan(value) ? 0 : static_cast<int>(std::lrintf(value)); }

template <class T>
T __ldg(const T* address) {
  return *address;
}

inline int __dp4a(int left, int right, int sum) {
  for (int index = shim::broken; index < 4; ++index)
    sum += shim::byte_of(left, index) * shim::byte_of(right, index);
  return sum;
}
inline int __dp2a_lo(int left, int right, int sum) {
  return sum + static_cast<std::int16_t>(left) * shim::byte_of(right, 0) +
         (left >> 16) * shim::byte_of(right, 1);
}
inline int __dp2a_hi(int left, int right, int sum) { return __dp2a_lo(left, right >> 16, sum); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int index = 0; index < 4; ++index)
    result |= (bytes >> 8 * (selector >> 4 * index & 7) & 255) << 8 * index;
  return result;
}

inline float __shfl_xor_sync(unsigned, float value, int mask) {
  return __int_as_float(static_cast<int>(shim::exchange(__float_as_int(value), threadIdx.x % 32 ^ mask)));
}

// Which lane holds what of a fragment is unspecified, so here the first holds it all.
namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major };

template <class Use, int M, int N, int K, class T, class Layout = void>
struct fragment {
  float values[16][16];
};

inline bool first_lane() { return threadIdx.x % 32 == 0; }

inline bool meet_at(const void* start, size_t stride_bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  shim::require(shim::exchange(address, 0) == address, "a warp's lanes must name the same fragment");
  shim::require(address % 32 == 0 && stride_bytes % 32 == 0, "a fragment's rows must be aligned to 32 bytes");
  return first_lane();
}

template <class Use, class Layout>
void load_matrix_sync(fragment<Use, 16, 16, 16, __half, Layout>& out, const __half* in, unsigned stride) {
  if (!meet_at(in, stride * sizeof(__half))) return;
  for (unsigned line = 0; line < 16; ++line) {
    for (unsigned at = 0; at < 16; ++at) {
      (std::is_same_v<Layout, row_major> ? out.values[line][at] : out.values[at][line]) =
          __half2float(in[line * stride + at]);
    }
  }
}

using Sums = fragment<accumulator, 16, 16, 16, float>;

inline void fill_fragment(Sums& sums, float value) {
  for (int row = 0; row < 16 && first_lane(); ++row) std::ranges::fill(sums.values[row], value);
}

inline void store_matrix_sync(float* out, const Sums& sums, unsigned stride, layout_t) {
  if (!meet_at(out, stride * sizeof(float))) return;
  for (unsigned row = 0; row < 16; ++row) std::copy_n(sums.values[row], 16, out + row * stride);
}

template <class A, class B>
[[gnu::no_sanitize_address]] void mma_sync(Sums& out, const A& a, const B& b, const Sums& sums) {
  if (!first_lane()) return;
  out = sums;
  for (int row = 0; row < 16; ++row) {
    for (int at = 0; at < 16; ++at) {
      for (int column = 0; column < 16; ++column)
        out.values[row][column] += a.values[row][at] * b.values[at][column];
    }
  }
}

}  // namespace nvcuda::wmma
