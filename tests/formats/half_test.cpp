#include "formats/half.h"

#include <gtest/gtest.h>

#include <random>

namespace rushlight {
namespace {

// The compiler's own half type is the reference.
TEST(Half, ReadsEveryValue) {
  for (int bits = 0; bits < 0x10000; ++bits) {
    const float expected = std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits));
    const float found = half_to_float(bits);
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(found)
                                     : std::bit_cast<int>(found) == std::bit_cast<int>(expected))
        << bits;
  }
}

TEST(Half, RoundsToNearestEven) {
  std::mt19937 random(1);
  for (int round = 0; round < 200000; ++round) {
    // Few significant bits, so that ties are common.
    const float value =
        std::ldexp(static_cast<float>(random() % 16384) - 8192, static_cast<int>(random() % 48) - 42);
    ASSERT_EQ(float_to_half(value), std::bit_cast<std::uint16_t>(static_cast<_Float16>(value))) << value;
  }
}

}  // namespace
}  // namespace rushlight
