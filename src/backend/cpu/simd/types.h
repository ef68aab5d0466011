#pragma once

#include <cstdint>

// Included by each instruction set's header, once it has set kLanes. Arithmetic, shifts, comparisons and
// selection on these types are the compiler's; a cast between them keeps the bits.
namespace rushlight::cpu {
namespace {

using Floats [[gnu::vector_size(kLanes * 4)]] = float;
using Ints [[gnu::vector_size(kLanes * 4)]] = std::int32_t;
using Words [[gnu::vector_size(kLanes * 2)]] = std::int16_t;  // As many lanes, half as wide.
using Bytes [[gnu::vector_size(kLanes)]] = std::int8_t;

}  // namespace
}  // namespace rushlight::cpu
