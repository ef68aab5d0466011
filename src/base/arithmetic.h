#pragma once

namespace rushlight {

// Always inlined, so that kernels built for one instruction set leave no copy for the linker to share.
template <class T, class U>
[[gnu::always_inline]] constexpr T divide_up(T value, U unit) {
  return (value + unit - 1) / unit;
}

template <class T, class U>
[[gnu::always_inline]] constexpr T round_up(T value, U unit) {
  return divide_up(value, unit) * unit;
}

}  // namespace rushlight
