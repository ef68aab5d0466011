#pragma once

#include "backend/cpu/simd/vector.h"

// Loops that do nothing but multiply, or nothing but read, to measure the machine.
namespace rushlight::cpu {
namespace {

// Returns a checksum, so that the work must be done.
inline int probe_products(size_t products) {
  constexpr int kChains = 12;
  Ints partials[kChains];
  UNROLL for (int chain = 0; chain < kChains; ++chain) partials[chain] = splat(chain);
  Ints operand = kLaneNumbers;
  for (size_t done = 0; done < products; done += kChains * sizeof(Ints)) {
    UNROLL for (Ints& partial : partials) {
      pin(operand);
      partial = dot_bytes(partial, operand, operand);
      pin(partial);
    }
  }
  UNROLL for (const Ints& partial : partials) operand ^= partial;
  return operand[0];
}

inline int probe_memory(const std::byte* data, size_t bytes) {
  constexpr int kStep = 4 * kCacheLine;
  Ints checksum{};
  for (size_t at = 0; at < bytes; at += kStep) {
    prefetch_stream<kStep, 4096>(data + at);
    UNROLL for (int line = 0; line < kStep; line += kCacheLine) checksum ^= load<Ints>(data + at + line);
  }
  return sum_of_lanes(checksum)[0];
}

}  // namespace
}  // namespace rushlight::cpu
