#include "backend/backend.h"

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/levels.h"
#include "backend/reference/reference_backend.h"

namespace rushlight {

std::unique_ptr<Backend> make_backend(std::string_view level, int threads, int kv_bits) {
  if (level == "reference") return make_reference_backend();
  return cpu::make_cpu_backend(cpu::choose_level(level), threads, kv_bits);
}

}  // namespace rushlight
