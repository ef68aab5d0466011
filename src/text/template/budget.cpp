#include "text/template/budget.h"

#include <algorithm>
#include <cstdint>

#include "base/error.h"

namespace rushlight::jinja {
namespace {

struct Account {
  size_t steps = 0;
  size_t held_bytes = 0;
  std::uintptr_t stack_start = 0;
};

thread_local Account account;

std::uintptr_t stack_position() { return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)); }

}  // namespace

void reset_budget() { account = {.stack_start = stack_position()}; }

void spend(size_t steps) {
  account.steps += steps;
  if (account.steps > kMaxSteps) fail("the template takes more than {} steps", kMaxSteps);
}

void descend() {
  spend(1);
  if (stack_position() + kMaxStackBytes < account.stack_start) {
    fail("the template nests or recurses too deeply for {} KiB of stack", kMaxStackBytes >> 10);
  }
}

void hold_bytes(size_t bytes) {
  if (bytes > kMaxHeldBytes - account.held_bytes) {
    fail("the template holds more than {} MiB of values", kMaxHeldBytes >> 20);
  }
  spend(1 + bytes / kBytesCopiedPerStep);
  account.held_bytes += bytes;
}

// A template's literals are released under a later account than the one that they were charged to.
void release_bytes(size_t bytes) noexcept { account.held_bytes -= std::min(bytes, account.held_bytes); }

}  // namespace rushlight::jinja
