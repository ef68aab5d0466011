#pragma once

#include "backend/cpu/simd/vector.h"
#include "backend/operands.h"

namespace rushlight::cpu {
namespace {

constexpr float kLog2E = 1.442695041F;

// Into [-limit, limit]. NaN becomes -limit.
KERNEL_INLINE Floats clamp(Floats x, float limit) {
  return -larger(-larger(x, splat(-limit)), splat(-limit));
}

// At least the logarithm of x to base 2, and less than 0.09 more. A float's bits are nearly that.
KERNEL_INLINE Floats logarithm_bound(Floats x) { return to_floats(Ints(x)) * 0x1p-23F - 126.913F; }

// 2^x for x up to 127, to about 2e-7. From -127 down it is exactly 0.
KERNEL_INLINE Floats power_of_two(Floats x) {
  x = larger(splat(-127.0F), x);
  constexpr float kShift = 0x1.8p23F + 127;
  const Floats shifted = x + kShift;  // Its low bits now hold the nearest integer, as an exponent field.
  const Floats fraction = x - (shifted - kShift);
  Floats power = splat(1.32764720e-3F);  // A minimax fit on [-0.5, 0.5].
  power = multiply_add(power, fraction, splat(9.67554133e-3F));
  power = multiply_add(power, fraction, splat(5.55071327e-2F));
  power = multiply_add(power, fraction, splat(2.40221197e-1F));
  power = multiply_add(power, fraction, splat(6.93146967e-1F));
  power = multiply_add(power, fraction, splat(1.0F));
  return power * Floats(Ints(shifted) << 23);
}

// numerator / (1 + e^-x)
KERNEL_INLINE Floats times_sigmoid(Floats numerator, Floats x) {
  return numerator / (1.0F + power_of_two(larger(splat(-60.0F), x) * -kLog2E));
}

KERNEL_INLINE Floats hyperbolic_tangent(Floats x) { return times_sigmoid(splat(2.0F), x + x) - 1.0F; }

// x times the normal distribution's area below x, to 6e-7. The area beyond |x| is 2 to a fitted polynomial.
KERNEL_INLINE Floats gelu(Floats x) {
  const Floats size = magnitude(x);
  Floats exponent = splat(-4.91630032e-4F);
  exponent = multiply_add(exponent, size, splat(7.22398995e-3F));
  exponent = multiply_add(exponent, size, splat(-5.22096630e-2F));
  exponent = multiply_add(exponent, size, splat(-4.59531637e-1F));
  exponent = multiply_add(exponent, size, splat(-1.15102278F));
  exponent = multiply_add(exponent, size, splat(-1.0F));
  return multiply_add(-size, power_of_two(exponent), larger(Floats{}, x));
}

KERNEL_INLINE Floats activate(Activation activation, Floats x) {
  switch (activation) {
    case Activation::kSilu:
      return times_sigmoid(x, x);
    case Activation::kGelu:
      return gelu(x);
    case Activation::kRelu:
      return larger(Floats{}, x);
    case Activation::kGeluTanh:  // (1 + tanh y) / 2 is the sigmoid of 2y.
      return times_sigmoid(x, x * multiply_add(x * x, splat(0.0713548163F), splat(1.59576912F)));
    case Activation::kSigmoid:
      return times_sigmoid(splat(1.0F), x);
    case Activation::kTanh:
      return hyperbolic_tangent(x);
    case Activation::kClampedSwish:
      x = -larger(splat(-kClampLimit), -x);
      [[fallthrough]];
    case Activation::kQuickGelu:
      return times_sigmoid(x, x * kSwishSlope);
    case Activation::kClampedPlusOne:
      return larger(splat(-kClampLimit), -larger(splat(-kClampLimit), -x)) + 1.0F;
    case Activation::kNone:
      break;
  }
  return x;
}

}  // namespace
}  // namespace rushlight::cpu
