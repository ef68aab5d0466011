#include "backend/backend.h"

#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/levels.h"
#include "backend/reference/reference_backend.h"

namespace rushlight {

Vector Backend::prepare_vector(std::span<const float> values) {
  const Memory memory = allocate(values.size_bytes());
  auto* data = reinterpret_cast<float*>(memory.get());
  upload({data, 1, static_cast<int>(values.size()), values.size()}, values.data());
  return {memory, data};
}

std::unique_ptr<Backend> make_backend(std::string_view level, int threads) {
  if (level == "reference") return make_reference_backend();
  return cpu::make_cpu_backend(cpu::choose_level(level), threads);
}

}  // namespace rushlight
