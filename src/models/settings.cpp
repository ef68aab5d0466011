#include "models/settings.h"

#include "base/error.h"

namespace rushlight {
namespace {

constexpr std::int64_t kMaxSize = 1 << 24;

}  // namespace

int Settings::size(std::string_view key) const {
  const auto value = get<std::int64_t>(values_, key);
  if (value < 1 || value > kMaxSize) fail("{} must be from 1 to {}, not {}", key, kMaxSize, value);
  return static_cast<int>(value);
}

int times(int left, int right) {
  if (std::int64_t{left} * right > kMaxSize) {
    fail("a size of {} x {} is past the limit of {}", left, right, kMaxSize);
  }
  return left * right;
}

}  // namespace rushlight
