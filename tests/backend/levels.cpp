// Holds each instruction set that this processor has to the tests of ops.

#include "backend/cpu/levels.h"

#include "backend/backend.h"

namespace rushlight {

std::vector<const char*> tested_backends() {
  std::vector<const char*> names;
  for (const cpu::Kernels* level : cpu::supported_levels()) names.push_back(level->name);
  return names;
}

std::unique_ptr<Backend> make_tested_backend(const char* name, int threads) {
  return make_backend(name, threads);
}

}  // namespace rushlight
