#pragma once

#include <string>
#include <vector>

namespace rushlight {

// The cores that this process may use: the smaller of its affinity mask and its cgroup's quota.
int usable_cores();

// The ceilings that bound a model's speed here: prefill by arithmetic, and decode by memory.
struct MachineLimits {
  double int8_products_per_second = 0;
  double bytes_per_second = 0;
};

// Takes about a second and 512 MB.
MachineLimits measure_machine(int threads);

// "cpu", then "cuda" if the first GPU passes the self-test.
std::vector<std::string> usable_devices();

}  // namespace rushlight
