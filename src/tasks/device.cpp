#include "tasks/device.h"

#include <charconv>

#include "backend/cuda/gpu.h"
#include "base/error.h"
#include "base/machine.h"
#include "rushlight/machine.h"

namespace rushlight {
namespace {

std::uint64_t default_budget(std::uint64_t available) { return available / 5 * 4; }

}  // namespace

std::optional<int> gpu_named(std::string_view device) {
  if (device == "auto" || device == "cpu") return std::nullopt;
  if (device == "cuda") return 0;
  if (device == "metal") fail("Rushlight has no Metal back end; on Apple machines, use the device cpu");
  if (constexpr std::string_view kPrefix = "cuda:"; device.starts_with(kPrefix)) {
    unsigned index = 0;
    const auto [end, error] = std::from_chars(device.begin() + kPrefix.size(), device.end(), index);
    if (error == std::errc() && end == device.end() && index < cuda::kMaxGpus) return index;
  }
  fail("device must be auto, cpu, cuda or cuda:N with N below {}, not \"{}\"", cuda::kMaxGpus, device);
}

Placement::Placement(const LoadOptions& options, int threads) : threads(threads) {
  if (const std::optional<int> index = gpu_named(options.device)) {
    about(fmt::format("cannot use {}", options.device), [&] { use_gpu(options, *index); });
  } else if (options.device == "cpu") {
    use_cpu(options, "it was asked for");
  } else if (!environment("RUSHLIGHT_ISA").empty()) {
    use_cpu(options, "RUSHLIGHT_ISA is set");
  } else {
    try {
      use_gpu(options, 0);
    } catch (const Error& error) {
      use_cpu(options, fmt::format("cannot use cuda: {}", error.what()));
    }
  }
}

void Placement::use_cpu(const LoadOptions& options, std::string reason) {
  device = "cpu";
  device_reason = std::move(reason);
  budget = options.memory.value_or(default_budget(available_memory()));
  backend = make_backend(environment("RUSHLIGHT_ISA"), threads, options.kv_type == KvType::kQ8 ? 8 : 16);
}

void Placement::use_gpu(const LoadOptions& options, int index) {
  if (options.kv_type == KvType::kQ8) fail("only the CPU has kv_type=q8");
  const cuda::Gpu gpu = cuda::Gpu::find(index);
  device = fmt::format("cuda:{}", index);
  device_reason =
      fmt::format("{} passed the self-test, and has {} free", gpu.name, format_bytes(gpu.free_bytes));
  // A step's buffers need room beside the budget.
  budget =
      options.memory ? std::min(*options.memory, gpu.free_bytes / 10 * 9) : default_budget(gpu.free_bytes);
  backend = gpu.make_backend(threads);
}

bool Placement::leaves_gpu_for(std::uint64_t bytes, const LoadOptions& options) {
  if (options.device != "auto" || !on_gpu() || bytes <= budget) return false;
  use_cpu(options, fmt::format("the model needs {}, and the budget on {} is {}", format_bytes(bytes), device,
                               format_bytes(budget)));
  return true;
}

std::vector<std::string> usable_devices() {
  if (Placement({}, 1).on_gpu()) return {"cpu", "cuda"};
  return {"cpu"};
}

}  // namespace rushlight
