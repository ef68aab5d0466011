#pragma once

#include <cstddef>
#include <memory>
#include <vector>

// What one parse or one rendering may use. The account belongs to the thread, so that values can
// charge it without every operation passing it along.
namespace rushlight::jinja {

constexpr size_t kMaxSourceBytes = 512 << 10;
constexpr size_t kMaxSteps = 100'000'000;
constexpr size_t kMaxTextBytes = 64 << 20;
constexpr size_t kMaxHeldBytes = 256 << 20;
constexpr size_t kMaxStackBytes = 192 << 10;  // The rest of a 512 KiB stack is for the host and destructors.
constexpr int kMaxValueDepth = 128;

// A step is about one node evaluated, one item visited, or this many bytes.
constexpr size_t kBytesCopiedPerStep = 32;
constexpr size_t kBytesScannedPerStep = 16;
constexpr size_t kStepsPerCharacter = 2;
// Printing a float to a given precision can take big-number arithmetic.
constexpr size_t kStepsPerRounding = 1000;

// Gives this thread a full budget. Stack use is measured from here.
void reset_budget();

void spend(size_t steps);
// One step, taken by every function that can recurse.
void descend();

void hold_bytes(size_t bytes);
void release_bytes(size_t bytes) noexcept;

// An allocator that charges the budget.
template <class T>
struct Metered {
  using value_type = T;

  Metered() = default;
  template <class Other>
  Metered(const Metered<Other>&) {}

  T* allocate(size_t count) {
    hold_bytes(count * sizeof(T));
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T* memory, size_t count) {
    release_bytes(count * sizeof(T));
    std::allocator<T>().deallocate(memory, count);
  }
  bool operator==(const Metered&) const = default;
};

template <class T>
using Vector = std::vector<T, Metered<T>>;

template <class T, class... Parameters>
std::shared_ptr<T> make(Parameters&&... parameters) {
  return std::allocate_shared<T>(Metered<T>(), std::forward<Parameters>(parameters)...);
}

}  // namespace rushlight::jinja
