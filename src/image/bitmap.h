#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace rushlight {

constexpr int kChannels = 3;
using Color = std::array<std::uint8_t, kChannels>;

struct Extent {
  int width = 0;
  int height = 0;

  std::int64_t area() const { return std::int64_t{width} * height; }
  bool operator==(const Extent&) const = default;
};

// Red, green and blue, in rows from the top.
struct Bitmap {
  Bitmap() = default;
  explicit Bitmap(Extent size) : extent(size), bytes(size.area() * kChannels) {}

  size_t offset(int x, int y) const { return (static_cast<size_t>(y) * extent.width + x) * kChannels; }
  std::uint8_t* at(int x, int y) { return bytes.data() + offset(x, y); }
  const std::uint8_t* at(int x, int y) const { return bytes.data() + offset(x, y); }

  Extent extent;
  std::vector<std::uint8_t> bytes;
};

// By Pillow's numbers, which processors' settings use.
enum class Filter { kLanczos = 1, kBilinear = 2, kBicubic = 3 };

// As Pillow does it: across and then down, in fixed point, with a filter that widens as the image shrinks.
Bitmap resized(const Bitmap& source, Extent extent, Filter filter, int threads);

// In the middle of a canvas, which crops it or surrounds it with `fill`.
Bitmap centered(const Bitmap& source, Extent canvas, Color fill);

// Undoes an EXIF orientation, from 1 to 8.
Bitmap upright(Bitmap source, int orientation);
Extent upright(Extent stored, int orientation);

}  // namespace rushlight
