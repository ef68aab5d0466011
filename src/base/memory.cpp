#include "base/memory.h"

#include <sys/mman.h>

#include <cstdint>

#include "base/arithmetic.h"
#include "base/error.h"
#include "rushlight/options.h"

namespace rushlight {

Memory allocate_pages(size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t alignment = bytes < kHugePage ? 1 : kHugePage;
  const size_t reserved = bytes + alignment;
  void* start =
      mmap(nullptr, reserved, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail_with_errno(fmt::format("cannot allocate {} bytes", bytes));
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  std::byte* aligned = static_cast<std::byte*>(start) + (round_up(address, alignment) - address);
#ifdef MADV_HUGEPAGE
  // Only whole huge pages, so that a tail never makes more resident than was asked for.
  madvise(aligned, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  return {aligned, [=](std::byte*) { munmap(start, reserved); }};
}

std::string format_bytes(std::uint64_t bytes) {
  const auto value = static_cast<double>(bytes);
  if (value >= 1e9) return fmt::format("{:.2f} GB", value / 1e9);
  return value >= 1e6 ? fmt::format("{:.1f} MB", value / 1e6) : fmt::format("{:.1f} kB", value / 1e3);
}

}  // namespace rushlight
