#include "backend/cpu/levels.h"

#include <string>

#include "base/error.h"
#include "base/machine.h"

namespace rushlight::cpu {

// Each is kernels/table.cpp, compiled with other flags.
extern const Kernels avx512_kernels, avxvnni_kernels, avx2_kernels, neon_kernels, portable_kernels;

std::vector<const Kernels*> supported_levels() {
  std::vector<const Kernels*> levels;
#ifdef __x86_64__
  // These checks also ask whether the operating system saves the registers.
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("f16c")) {
    if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
      levels.push_back(&avx512_kernels);
    }
    if (__builtin_cpu_supports("avxvnni")) levels.push_back(&avxvnni_kernels);
    levels.push_back(&avx2_kernels);
  }
#elif defined(__aarch64__)
  if (has_arm_dot_product()) levels.push_back(&neon_kernels);
#endif
  levels.push_back(&portable_kernels);
  return levels;
}

const Kernels& choose_level(std::string_view name) {
  std::string choices;
  for (const Kernels* level : supported_levels()) {
    if (name.empty() || name == level->name) return *level;
    choices += fmt::format("{}, ", level->name);
  }
  fail("RUSHLIGHT_ISA is \"{}\", but this processor runs only {}and reference", name, choices);
}

}  // namespace rushlight::cpu
