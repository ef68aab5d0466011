#pragma once

#include "backend/cpu/kernels/unpackers.h"

// The one tile loop. Every output adds its blocks in the same order with the same operations, whether
// it shares a tile with other tokens or not, and whether its codes were unpacked first or on the way.
namespace rushlight::cpu {
namespace {

// Up to this many tokens, codes are unpacked in registers. More share one unpacked copy in the L1 cache.
constexpr int kDirectTokens = kLanes == 16 ? 8 : 4;

template <class Scheme>
struct ChunkScales {
  Floats scale[kChunkBlocks * Scheme::kGroups][kStripVectors];
  Floats minimum[Scheme::kOffset == Offset::kMinimum ? kChunkBlocks * Scheme::kGroups : 1][kStripVectors];
};

// Codes as they are stored, unpacked on the way.
template <class Type>
struct PackedCodes {
  static constexpr int kBlockBytes = Type::Chunk::kBytes / kChunkBlocks;
  const std::byte* start;

  KERNEL_INLINE Ints at(size_t block, int step, int vector) const {
    return Type::codes({start, vector}, block, step);
  }
  // When they are read once, each step asks for a share of what comes later.
  KERNEL_INLINE void prefetch(size_t block, int step) const {
    prefetch_stream<kBlockBytes, Type::Chunk::kBytes, Type::Scheme::kSteps>(start + block * kBlockBytes,
                                                                            step);
  }
};

template <class Scheme>
struct UnpackedCodes {
  Ints codes[kChunkBlocks][Scheme::kSteps][kStripVectors];

  KERNEL_INLINE Ints at(size_t block, int step, int vector) const { return codes[block][step][vector]; }
};

// Codes that stay in the L1 cache while many tiles read them. Meanwhile each block asks for a few lines of
// what comes later: a burst of requests would fill the processor's queue, and stall it.
template <class Codes>
struct SweptCodes {
  static constexpr int kDistance = 12288;  // Bytes.
  const Codes& codes;
  mutable const std::byte* next;
  const std::byte* end;
  int share;  // Bytes.

  KERNEL_INLINE Ints at(size_t block, int step, int vector) const { return codes.at(block, step, vector); }
  KERNEL_INLINE void prefetch(size_t, int step) const {
    if (step != 0 || next >= end) return;
    for (const std::byte* stop = next + share; next < stop; next += kCacheLine) {
      __builtin_prefetch(next + kDistance, 0, 2);
    }
  }
};

// The exact integer products of one group of columns: [Tokens] by [Vectors] of a strip, from `first` on.
template <class Scheme, int Tokens, int Vectors, class Codes>
KERNEL_INLINE void multiply_group(const Codes& codes, const typename Scheme::Input* inputs, size_t block,
                                  int group, int first, Ints (&totals)[Tokens][Vectors]) {
  Ints partials[Tokens][Vectors];
  UNROLL for (int taken = 0; taken < Scheme::kGroupSteps; ++taken) {
    const int step = group * Scheme::kGroupSteps + taken;
    if (first == 0) codes.prefetch(block, step);
    UNROLL for (int vector = 0; vector < Vectors; ++vector) {
      Ints weights = codes.at(block, step, first + vector);
      pin(weights);
      UNROLL for (int token = 0; token < Tokens; ++token) {
        const auto& input = inputs[token * kChunkBlocks];
        const Ints start =
            Scheme::kOffset == Offset::kZero ? splat(static_cast<std::int32_t>(input.sums[group])) : Ints{};
        Ints& total = totals[token][vector];
        if constexpr (Scheme::kNarrow) {
          Ints& partial = partials[token][vector];
          partial =
              dot_bytes(taken % Scheme::kRunSteps == 0 ? Ints{} : partial, weights, splat(input.codes[step]));
          if ((taken + 1) % Scheme::kRunSteps != 0) {
            pin(partial);
            continue;
          }
          total = dot_words(taken < Scheme::kRunSteps ? start : total, partial, splat(input.multiple));
        } else {
          total = (Scheme::kWide ? dot_words : dot_bytes)(taken == 0 ? start : total, weights,
                                                          splat(input.codes[step]));
        }
        pin(total);
      }
    }
  }
}

template <class Scheme>
KERNEL_INLINE Floats add_scaled(Floats sum, Ints total, const ChunkScales<Scheme>& scales, size_t index,
                                int vector, const typename Scheme::Input& input, int group) {
  const auto with_minimum = [&](Floats value) KERNEL_LAMBDA {
    if constexpr (Scheme::kOffset == Offset::kMinimum) {
      value = multiply_add(scales.minimum[index][vector], splat(input.sums[group]), value);
    }
    return value;
  };
  if (Scheme::kNarrow) return multiply_add(to_floats(total), scales.scale[index][vector], with_minimum(sum));
  return multiply_add(with_minimum(to_floats(total) * scales.scale[index][vector]), splat(input.scale), sum);
}

// sums[Tokens][32] += one chunk of a strip times `inputs`, which is [Tokens][kChunkBlocks].
template <class Scheme, int Tokens, class Codes>
KERNEL_INLINE void multiply_tile(const Codes& codes, const ChunkScales<Scheme>& scales,
                                 const typename Scheme::Input* inputs, int blocks,
                                 Floats (*sums)[kStripVectors]) {
  // Where there are registers to spare, the sums stay in them for the whole chunk.
  constexpr bool kHold = 2 * Tokens * kStripVectors + 8 <= kRegisters;
  // Where they are scarce, half of the strip is multiplied at a time.
  constexpr int kVectors = Tokens * kStripVectors > kRegisters / 2 ? kStripVectors / 2 : kStripVectors;
  Floats held[Tokens][kStripVectors];
  UNROLL for (int at = 0; kHold && at < Tokens * kStripVectors; ++at)
      held[at / kStripVectors][at % kStripVectors] = sums[at / kStripVectors][at % kStripVectors];
  // Unrolling this loop would make shifts constant, but overflow the processor's cache of instructions.
  for (size_t block = 0; block < static_cast<size_t>(blocks); ++block) {
    UNROLL for (int part = 0; part < Scheme::kGroups * kStripVectors; part += kVectors) {
      const int group = part / kStripVectors;
      const int first = part % kStripVectors;
      Ints totals[Tokens][kVectors];
      multiply_group<Scheme>(codes, inputs + block, block, group, first, totals);
      if (!kHold) forget_memory();
      UNROLL for (int token = 0; token < Tokens; ++token) {
        const auto input = inputs[token * kChunkBlocks + block];
        UNROLL for (int vector = first; vector < first + kVectors; ++vector) {
          Floats& sum = kHold ? held[token][vector] : sums[token][vector];
          sum = add_scaled(sum, totals[token][vector - first], scales, block * Scheme::kGroups + group,
                           vector, input, group);
        }
      }
    }
  }
  UNROLL for (int at = 0; kHold && at < Tokens * kStripVectors; ++at)
      sums[at / kStripVectors][at % kStripVectors] = held[at / kStripVectors][at % kStripVectors];
}

template <class Type>
KERNEL_INLINE void unpack_scales(const std::byte* chunk, int blocks,
                                 ChunkScales<typename Type::Scheme>& scales) {
  for (int vector = 0; vector < kStripVectors; ++vector) {
    UNROLL for (int group = 0; group < kChunkBlocks * Type::Scheme::kGroups; ++group) {
      if (!Type::Chunk::kAlwaysWhole && group >= blocks) break;
      scales.scale[group][vector] = Type::scale({chunk, vector}, group);
      if constexpr (Type::Scheme::kOffset == Offset::kMinimum) {
        scales.minimum[group][vector] = Type::minimum({chunk, vector}, group);
      }
    }
  }
}

// Runs every token over a chunk, which is stored from `start` to `end`.
template <class Scheme, class Codes>
[[gnu::noinline]] void sweep(const Codes& codes, const ChunkScales<Scheme>& scales,
                             const typename Scheme::Input* inputs, int blocks, int tokens,
                             Floats (*sums)[kStripVectors], const std::byte* start, const std::byte* end) {
  const int share = divide_up(static_cast<int>(end - start), blocks * divide_up(tokens, kTileTokens));
  const SweptCodes<Codes> swept{codes, start, end, share};
  in_tiles<kTileTokens>(tokens, [&]<int Tokens>(int first) KERNEL_LAMBDA {
    multiply_tile<Scheme, Tokens>(swept, scales, inputs + first * kChunkBlocks, blocks, sums + first);
  });
}

template <class Type>
void multiply(const std::byte* strip, QuantizedInput input, int tokens, float* results) {
  using Scheme = Type::Scheme;
  auto* sums = reinterpret_cast<Floats(*)[kStripVectors]>(results);
  std::memset(results, 0, tokens * sizeof *sums);
  const auto* first_inputs = reinterpret_cast<const Scheme::Input*>(input.data);
  ChunkScales<Scheme> scales;
  for (int left = divide_up(input.columns, kBlockColumns); left > 0; left -= kChunkBlocks) {
    const int blocks = smaller(left, kChunkBlocks);
    const auto* inputs = reinterpret_cast<const Scheme::Input*>(input.data);
    const PackedCodes<Type> packed{strip};
    unpack_scales<Type>(strip, blocks, scales);
    strip += blocks * packed.kBlockBytes;
    input.data += input.chunk_stride;

    if (tokens <= kDirectTokens) {
      in_tiles<kDirectTokens>(tokens, [&]<int Tokens>(int) KERNEL_LAMBDA {
        multiply_tile<Scheme, Tokens>(packed, scales, inputs, blocks, sums);
      });
      continue;
    }
    if constexpr (Scheme::kWide) {  // There is nothing to unpack.
      sweep(packed, scales, inputs, blocks, tokens, sums, packed.start, strip);
    } else {
      UnpackedCodes<Scheme> unpacked;
      for (int block = 0; block < blocks; ++block) {
        for (int vector = 0; vector < kStripVectors; ++vector) {
          UNROLL for (int step = 0; step < Scheme::kSteps; ++step) unpacked.codes[block][step][vector] =
              packed.at(block, step, vector);
        }
      }
      sweep(unpacked, scales, inputs, blocks, tokens, sums, packed.start, strip);
    }
  }
  for (int token = 0; Scheme::kNarrow && token < tokens; ++token) {
    const float scale = first_inputs[token * kChunkBlocks].scale;
    UNROLL for (Floats& sum : sums[token]) sum *= scale;
  }
}

}  // namespace
}  // namespace rushlight::cpu
