#include "image/bitmap.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "base/thread_pool.h"

namespace rushlight {
namespace {

// A weight's bits below the point. That leaves a sum 8 for the value, one for its sign and one for overshoot.
constexpr int kWeightBits = 22;
constexpr int kHalf = 1 << (kWeightBits - 1);

double radius_of(Filter filter) {
  return filter == Filter::kBilinear ? 1 : filter == Filter::kBicubic ? 2 : 3;
}

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

double response(Filter filter, double x) {
  if (x >= radius_of(filter)) return 0;
  if (filter == Filter::kBilinear) return 1 - x;
  if (filter == Filter::kLanczos) return sinc(x) * sinc(x / 3);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((-0.5 * x + 2.5) * x - 4) * x + 2;  // Catmull-Rom.
}

// The source pixels, along one axis, that make a pixel of the result.
struct Taps {
  int first = 0;
  std::vector<int> weights;
};

std::vector<Taps> taps_for(int from, int to, Filter filter) {
  const double step = static_cast<double>(from) / to;
  const double stretch = std::max(step, 1.0);
  const double reach = radius_of(filter) * stretch;
  std::vector<Taps> all(to);
  std::vector<double> shares;
  for (int index = 0; Taps & taps : all) {
    const double center = (index++ + 0.5) * step;
    taps.first = std::max(0, static_cast<int>(std::lround(center - reach)));
    shares.clear();
    for (int at = taps.first; at < std::min<long>(from, std::lround(center + reach)); ++at) {
      shares.push_back(response(filter, std::abs(at + 0.5 - center) / stretch));
    }
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (const double share : shares) {
      taps.weights.push_back(static_cast<int>(std::lround(share / total * (1 << kWeightBits))));
    }
  }
  return all;
}

std::uint8_t to_byte(int sum) { return static_cast<std::uint8_t>(std::clamp(sum >> kWeightBits, 0, 255)); }

Bitmap resized_across(const Bitmap& source, int width, Filter filter, int threads) {
  const std::vector<Taps> all = taps_for(source.extent.width, width, filter);
  Bitmap result({width, source.extent.height});
  parallel_for(threads, result.extent.height, [&](int y) {
    std::uint8_t* out = result.at(0, y);
    for (const Taps& taps : all) {
      const std::uint8_t* in = source.at(taps.first, y);
      int sums[kChannels] = {kHalf, kHalf, kHalf};
      for (const int weight : taps.weights) {
        for (int& sum : sums) sum += weight * *in++;
      }
      out = std::ranges::transform(sums, out, to_byte).out;
    }
  });
  return result;
}

Bitmap resized_down(const Bitmap& source, int height, Filter filter, int threads) {
  const std::vector<Taps> all = taps_for(source.extent.height, height, filter);
  Bitmap result({source.extent.width, height});
  parallel_for(threads, height, [&](int y) {
    std::vector<int> sums(source.offset(0, 1), kHalf);
    const std::uint8_t* in = source.at(0, all[y].first);
    for (const int weight : all[y].weights) {
      for (int& sum : sums) sum += weight * *in++;
    }
    std::ranges::transform(sums, result.at(0, y), to_byte);
  });
  return result;
}

}  // namespace

Bitmap resized(const Bitmap& source, Extent extent, Filter filter, int threads) {
  const bool same_height = extent.height == source.extent.height;
  if (extent.width == source.extent.width) {
    return same_height ? source : resized_down(source, extent.height, filter, threads);
  }
  Bitmap narrowed = resized_across(source, extent.width, filter, threads);
  if (same_height) return narrowed;
  return resized_down(narrowed, extent.height, filter, threads);
}

Bitmap centered(const Bitmap& source, Extent canvas, Color fill) {
  Bitmap result(canvas);
  for (size_t at = 0; at < result.bytes.size(); at += kChannels) std::ranges::copy(fill, &result.bytes[at]);
  const Extent shared = {std::min(source.extent.width, canvas.width),
                         std::min(source.extent.height, canvas.height)};
  const auto shared_row = [&](auto& bitmap, int y) {
    return bitmap.at((bitmap.extent.width - shared.width) / 2,
                     (bitmap.extent.height - shared.height) / 2 + y);
  };
  for (int y = 0; y < shared.height; ++y) {
    std::copy_n(shared_row(source, y), shared.width * kChannels, shared_row(result, y));
  }
  return result;
}

Extent upright(Extent stored, int orientation) {
  return orientation > 4 ? Extent{stored.height, stored.width} : stored;
}

Bitmap upright(Bitmap source, int orientation) {
  if (orientation == 1) return source;
  const bool mirrors_x = orientation % 4 >= 2;
  const bool mirrors_y = orientation % 4 == 0 || orientation % 4 == 3;
  Bitmap result(upright(source.extent, orientation));
  const auto [width, height] = result.extent;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int across = mirrors_x ? width - 1 - x : x;
      const int down = mirrors_y ? height - 1 - y : y;
      std::copy_n(orientation > 4 ? source.at(down, across) : source.at(across, down), kChannels,
                  result.at(x, y));
    }
  }
  return result;
}

}  // namespace rushlight
