#pragma once

#include "backend/cpu/kernels/unpackers.h"

// The one tile loop. Every output adds its blocks in the same order with the same operations, whether
// it shares a tile with other tokens or not, and whether its codes were unpacked first or on the way.
namespace rushlight::cpu {
namespace {

// Up to this many tokens, codes are unpacked in registers. More share one unpacked copy in the L1 cache.
constexpr int kDirectTokens = kTileTokens < 4 ? kTileTokens : 4;

template <class Scheme>
struct ChunkScales {
  Floats scale[kChunkBlocks * Scheme::kGroups][kStripVectors];
  Floats minimum[Scheme::kOffset == Offset::kMinimum ? kChunkBlocks * Scheme::kGroups : 1][kStripVectors];
};

// Codes straight from memory. If they stream, each step asks for a share of what comes later.
template <class Type, bool Streams = true>
struct PackedCodes {
  static constexpr int kPeriod = Type::Chunk::kPeriod;
  static constexpr int kBlockBytes = Type::Chunk::kBytes / kChunkBlocks;
  const std::byte* start;

  KERNEL_INLINE Ints at(size_t block, int step, int vector) const {
    return Type::codes({start, vector}, block, step);
  }
  KERNEL_INLINE void prefetch(size_t block, int step) const {
    if (!Streams) return;
    prefetch_stream<kBlockBytes, Type::Chunk::kBytes, Type::Scheme::kSteps>(start + block * kBlockBytes,
                                                                            step);
  }
};

template <class Scheme>
struct UnpackedCodes {
  static constexpr int kPeriod = 1;
  Ints codes[kChunkBlocks][Scheme::kSteps][kStripVectors];

  KERNEL_INLINE Ints at(size_t block, int step, int vector) const { return codes[block][step][vector]; }
  KERNEL_INLINE void prefetch(size_t, int) const {}
};

// Calls `visit(block)` for each block of a chunk, unrolled by the period.
template <size_t Period, class Visit>
KERNEL_INLINE void for_each_block(size_t blocks, const Visit& visit) {
  for (size_t round = 0; round < (Period == 1 ? blocks : kChunkBlocks / Period); ++round) {
    UNROLL for (size_t phase = 0; phase < Period; ++phase) visit(round * Period + phase);
  }
}

// The exact integer products of one group of columns: [Tokens] by one strip.
template <class Scheme, int Tokens, class Codes>
KERNEL_INLINE void multiply_group(const Codes& codes, const typename Scheme::Input* inputs, size_t block,
                                  int group, Ints (&totals)[Tokens][kStripVectors]) {
  Ints partials[Tokens][kStripVectors];
  UNROLL for (int taken = 0; taken < Scheme::kGroupSteps; ++taken) {
    const int step = group * Scheme::kGroupSteps + taken;
    codes.prefetch(block, step);
    UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
      Ints weights = codes.at(block, step, vector);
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
  Floats held[Tokens][kStripVectors];
  UNROLL for (int at = 0; kHold && at < Tokens * kStripVectors; ++at)
      held[at / kStripVectors][at % kStripVectors] = sums[at / kStripVectors][at % kStripVectors];
  for_each_block<Codes::kPeriod>(blocks, [&](size_t block) KERNEL_LAMBDA {
    UNROLL for (int group = 0; group < Scheme::kGroups; ++group) {
      Ints totals[Tokens][kStripVectors];
      multiply_group<Scheme>(codes, inputs + block, block, group, totals);
      if (!kHold) forget_memory();
      UNROLL for (int token = 0; token < Tokens; ++token) {
        const auto input = inputs[token * kChunkBlocks + block];
        UNROLL for (int vector = 0; vector < kStripVectors; ++vector) {
          Floats& sum = kHold ? held[token][vector] : sums[token][vector];
          sum = add_scaled(sum, totals[token][vector], scales, block * Scheme::kGroups + group, vector, input,
                           group);
        }
      }
    }
  });
  UNROLL for (int at = 0; kHold && at < Tokens * kStripVectors; ++at)
      sums[at / kStripVectors][at % kStripVectors] = held[at / kStripVectors][at % kStripVectors];
}

template <class Type>
KERNEL_INLINE void unpack_scales(const std::byte* chunk, int blocks,
                                 ChunkScales<typename Type::Scheme>& scales) {
  for (int vector = 0; vector < kStripVectors; ++vector) {
    UNROLL for (int group = 0; group < kChunkBlocks * Type::Scheme::kGroups; ++group) {
      if (Type::Chunk::kPeriod == 1 && group >= blocks) break;  // A k-quant's chunk is always whole.
      scales.scale[group][vector] = Type::scale({chunk, vector}, group);
      if constexpr (Type::Scheme::kOffset == Offset::kMinimum) {
        scales.minimum[group][vector] = Type::minimum({chunk, vector}, group);
      }
    }
  }
}

// Runs every token over a chunk that stays in the L1 cache. Meanwhile it fetches the `ahead_bytes` at
// `ahead`.
template <class Scheme, class Codes>
[[gnu::noinline]] void sweep(const Codes& codes, const ChunkScales<Scheme>& scales,
                             const typename Scheme::Input* inputs, int blocks, int tokens,
                             Floats (*sums)[kStripVectors], const std::byte* ahead, int ahead_bytes) {
  const int share = round_up(divide_up(ahead_bytes, divide_up(tokens, kTileTokens)), kCacheLine);
  in_tiles<kTileTokens>(tokens, [&]<int Tokens>(int first) KERNEL_LAMBDA {
    for (const std::byte* end = ahead + share; ahead < end; ahead += kCacheLine) {
      __builtin_prefetch(ahead, 0, 2);
    }
    multiply_tile<Scheme, Tokens>(codes, scales, inputs + first * kChunkBlocks, blocks, sums + first);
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
      sweep(PackedCodes<Type, false>{packed.start}, scales, inputs, blocks, tokens, sums, strip,
            Type::Chunk::kBytes);
    } else {
      UnpackedCodes<Scheme> unpacked;
      for_each_block<packed.kPeriod>(blocks, [&](size_t block) KERNEL_LAMBDA {
        for (int vector = 0; vector < kStripVectors; ++vector) {
          UNROLL for (int step = 0; step < Scheme::kSteps; ++step) unpacked.codes[block][step][vector] =
              packed.at(block, step, vector);
        }
      });
      sweep(unpacked, scales, inputs, blocks, tokens, sums, strip, Type::Chunk::kBytes);
    }
  }
  for (int token = 0; Scheme::kNarrow && token < tokens; ++token) {
    const float scale = first_inputs[token * kChunkBlocks].scale;
    UNROLL for (Floats& sum : sums[token]) sum *= scale;
  }
}

}  // namespace
}  // namespace rushlight::cpu
