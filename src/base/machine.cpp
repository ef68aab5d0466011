#include "base/machine.h"

#include <sched.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "base/arithmetic.h"

namespace rushlight {
namespace {

namespace fs = std::filesystem;

// The `index`th number in a file, or 0 where there is none. A cgroup spells "no limit" as max or -1.
std::int64_t number_in(const fs::path& path, int index = 0) {
  std::ifstream file(path);
  std::int64_t number = 0;
  for (; index >= 0; --index) file >> number;
  return file ? number : 0;
}

// The bytes on a line such as "MemAvailable:  123 kB".
std::optional<std::uint64_t> bytes_named(const fs::path& path, std::string_view name) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    if (std::uint64_t kibibytes = 0; word == name && file >> kibibytes) return kibibytes * 1024;
  }
  return std::nullopt;
}

template <class T>
void tighten(std::optional<T>& limit, T value) {
  limit = std::min(limit.value_or(value), value);
}

void apply_group(const fs::path& folder, CgroupLimits& limits) {
  const auto limit_cores = [&](std::int64_t quota, std::int64_t period) {
    if (quota > 0 && period > 0) tighten(limits.cores, static_cast<int>(divide_up(quota, period)));
  };
  limit_cores(number_in(folder / "cpu.max"), number_in(folder / "cpu.max", 1));
  limit_cores(number_in(folder / "cpu.cfs_quota_us"), number_in(folder / "cpu.cfs_period_us"));
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (const std::int64_t bytes = number_in(folder / name); bytes > 0) {
      tighten<std::uint64_t>(limits.memory, bytes);
    }
  }
}

}  // namespace

CgroupLimits read_cgroup_limits(const fs::path& membership, const fs::path& mount) {
  CgroupLimits limits;
  std::ifstream file(membership);
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, group)) {
    fs::path folder = mount / controllers;
    apply_group(folder, limits);
    for (const fs::path& name : fs::path(group).relative_path()) apply_group(folder /= name, limits);
  }
  return limits;
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

int usable_cores() {
  int cores = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  return std::max(1, std::min(cores, read_cgroup_limits().cores.value_or(cores)));
}

#ifdef __aarch64__
bool has_arm_dot_product() {
#if defined(__linux__)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(__APPLE__)
  return true;  // Every Arm Mac has it.
#else
  return false;
#endif
}
#endif

std::uint64_t available_memory() {
  const auto installed = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  const std::uint64_t available = bytes_named("/proc/meminfo", "MemAvailable:").value_or(installed);
  const std::optional<std::uint64_t> limit = read_cgroup_limits().memory;
  if (!limit) return available;
  const std::uint64_t held = bytes_named("/proc/self/status", "RssAnon:").value_or(0);
  return std::min(available, *limit - std::min(*limit, held));
}

}  // namespace rushlight
