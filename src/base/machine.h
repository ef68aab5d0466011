#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "rushlight/machine.h"

namespace rushlight {

// A variable's value; empty if it is not set.
std::string_view environment(const char* name);

// Bytes that this process could still fill without swapping or passing its cgroup's limit.
std::uint64_t available_memory();

// The tightest limits on a process, over its control groups (version 1 or 2) and their parents.
struct CgroupLimits {
  std::optional<int> cores;
  std::optional<std::uint64_t> memory;
};

CgroupLimits read_cgroup_limits(const std::filesystem::path& membership = "/proc/self/cgroup",
                                const std::filesystem::path& mount = "/sys/fs/cgroup");

// Whether this Arm processor has the instructions of FEAT_DotProd.
bool has_arm_dot_product();

}  // namespace rushlight
