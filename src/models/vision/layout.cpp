#include "models/vision/layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "base/error.h"
#include "models/vision/model.h"

namespace rushlight {
namespace {

constexpr int kMaxTiles = 256;
constexpr std::int64_t kMaxCanvas = 1 << 26;

using View = ImageLayout::View;

View stretched(Extent size, Extent tile) { return {{size}, size, tile}; }
View whole(Extent size) { return stretched(size, size); }

int truncated(double value) { return static_cast<int>(std::min(value, 1e9)); }
double aspect_of(Extent extent) { return static_cast<double>(extent.width) / extent.height; }

// A member of the processor's "size", or its older name at the top.
int size_setting(const VisionModel& model, const char* key, const char* older_key) {
  if (model.processor().has(older_key)) return get<int>(model.processor().values(), older_key);
  const json::object& sizes = as_object(require(model.processor().values(), "size"), "size");
  return get<int>(sizes, sizes.contains(key) ? key : older_key);
}

int edge_setting(const VisionModel& model, const char* key) {
  return Settings(as_object(require(model.processor().values(), "size"), "size")).size(key);
}

// The longer side becomes `longer`. The other keeps the shape, and is rounded up to a multiple of `unit`.
Extent with_longer_side(Extent image, int longer, int unit) {
  const double aspect = aspect_of(image);
  const int shorter = round_up(std::max(1, truncated(aspect >= 1 ? longer / aspect : longer * aspect)), unit);
  return aspect >= 1 ? Extent{longer, shorter} : Extent{shorter, longer};
}

// Of the canvases on offer, the one that keeps the most pixels, and then wastes the fewest.
Extent best_canvas(const VisionModel& model, Extent image) {
  std::vector<Extent> canvases;
  for (const auto& sides :
       get<std::vector<std::vector<int>>>(model.processor().values(), "image_grid_pinpoints")) {
    if (sides.size() != 2) fail("each of image_grid_pinpoints must be a height and a width");
    canvases.push_back({sides[1], sides[0]});
  }
  if (canvases.empty()) fail("image_grid_pinpoints is empty");
  return std::ranges::max(canvases, {}, [&](Extent canvas) {
    const double scale = std::min(1.0 * canvas.width / image.width, 1.0 * canvas.height / image.height);
    const Extent kept = {truncated(image.width * scale), truncated(image.height * scale)};
    return std::pair(std::min(kept.area(), image.area()), -canvas.area());
  });
}

// The overview's rows, and then the canvas's, line by line, without those that show only padding.
std::vector<int> order_without_padding(Extent image, Extent grid, int side) {
  const Extent all = {grid.width * side, grid.height * side};
  const auto margin = [](int available, int length, double scale) {
    return (available - truncated(length * scale + 5e-8)) / 2;
  };
  const bool wider = aspect_of(image) > aspect_of(all);
  const int top = wider ? margin(all.height, image.height, 1.0 * all.width / image.width) : 0;
  const int left = wider ? 0 : margin(all.width, image.width, 1.0 * all.height / image.height);
  std::vector<int> order(times(side, side));
  std::iota(order.begin(), order.end(), 0);
  for (int y = top; y < all.height - top; ++y) {
    for (int x = left; x < all.width - left; ++x) {
      const int tile = 1 + y / side * grid.width + x / side;
      order.push_back((tile * side + y % side) * side + x % side);
    }
    order.push_back(ImageLayout::kLineBreak);
  }
  return order;
}

}  // namespace

ImageLayout layouts::idefics3(const VisionModel& model, Extent image) {
  constexpr int kLongestSide = 4096;
  constexpr std::string_view kOverview = "<fake_token_around_image><global-img>*<fake_token_around_image>";
  const Extent tile = model.tile();
  const Extent scaled =
      with_longer_side(image, std::min(edge_setting(model, "longest_edge"), kLongestSide), 2);
  const Extent canvas =
      model.processor().flag("do_image_splitting")
          ? with_longer_side(scaled, round_up(std::max(scaled.width, scaled.height), tile.width), tile.width)
          : tile;
  ImageLayout layout{.views = {{{scaled, canvas}, canvas, tile}}, .text = ""};
  if (canvas != tile) {
    layout.views.emplace_back(whole(tile)).from_previous = true;
    const Extent grid = grid_of(canvas, tile);
    for (int row = 1; row <= grid.height; ++row) {
      for (int column = 1; column <= grid.width; ++column) {
        layout.text += fmt::format("<fake_token_around_image><row_{}_col_{}>*", row, column);
      }
      layout.text += row < grid.height ? "\n" : "\n\n";
    }
  }
  layout.text += kOverview;
  return layout;
}

ImageLayout layouts::llava(const VisionModel& model, Extent image) {
  const int edge = edge_setting(model, "shortest_edge");
  const int shorter = std::min(image.width, image.height);
  const int longer = std::max(image.width, image.height);
  const Extent scaled = {truncated(1.0 * edge * image.width / shorter),
                         truncated(1.0 * edge * image.height / shorter)};
  if (!model.processor().flag("do_pad")) return {.views = {{{scaled}, model.tile(), model.tile()}}};
  // A view with no tile is only a step to the next.
  View square{.canvas = {longer, longer}};
  std::ranges::transform(model.means(), square.fill.begin(),
                         [](float mean) { return truncated(mean * 255); });
  return {.views = {square, {{{edge, edge}}, model.tile(), model.tile(), true}}};
}

ImageLayout layouts::llava_next(const VisionModel& model, Extent image) {
  const Extent canvas = best_canvas(model, image);
  const double across = 1.0 * canvas.width / image.width;
  const double down = 1.0 * canvas.height / image.height;
  Extent fitted = canvas;
  if (across < down) fitted.height = std::min(canvas.height, truncated(std::ceil(image.height * across)));
  if (across >= down) fitted.width = std::min(canvas.width, truncated(std::ceil(image.width * down)));
  const Extent tile = model.tile();
  return {.views = {whole(tile), {{fitted}, canvas, tile}},
          .order = order_without_padding(image, grid_of(canvas, tile), tile.width / model.token_side())};
}

ImageLayout layouts::gemma3(const VisionModel& model, Extent) {
  return {.views = {whole(model.tile())}, .text = "\n\n<start_of_image>*<end_of_image>\n\n"};
}

ImageLayout layouts::gemma4(const VisionModel& model, Extent image) {
  const int unit = model.token_side();
  const int tokens = model.processor().size("max_soft_tokens");
  const double scale = std::sqrt(1.0 * tokens * unit * unit / static_cast<double>(image.area()));
  Extent grid = {truncated(scale * image.width / unit), truncated(scale * image.height / unit)};
  if (grid.height == 0) grid = {std::min(image.width / image.height, tokens), 1};
  if (grid.width == 0) grid = {1, std::min(image.height / image.width, tokens)};
  return {.views = {whole({times(grid.width, unit), times(grid.height, unit)})}, .text = "<|image>*<image|>"};
}

ImageLayout layouts::qwen2_vl(const VisionModel& model, Extent image) {
  const int unit = model.token_side();
  const double fewest = size_setting(model, "shortest_edge", "min_pixels");
  const double most = size_setting(model, "longest_edge", "max_pixels");
  if (fewest < 1 || most < fewest) fail("min_pixels must be from 1 to max_pixels");
  const auto area = static_cast<double>(image.area());
  const auto in_units = [&](const auto& count) {
    return Extent{times(truncated(count(image.width)), unit), times(truncated(count(image.height)), unit)};
  };
  Extent size = in_units([&](double side) { return std::nearbyint(side / unit); });
  if (static_cast<double>(size.area()) > most) {
    size = in_units([&](double side) { return std::max(1.0, side / std::sqrt(area / most) / unit); });
  } else if (static_cast<double>(size.area()) < fewest) {
    size = in_units([&](double side) { return std::ceil(side * std::sqrt(fewest / area) / unit); });
  }
  return {.views = {whole(size)}, .columns = size.width / unit};
}

// The grid nearest in shape. Of equals, the largest that the image would half fill.
ImageLayout layouts::internvl(const VisionModel& model, Extent image) {
  const Extent tile = model.tile();
  const int most = std::min(model.processor().size("max_patches"), kMaxTiles);
  Extent best = {1, 1};
  double best_error = INFINITY;
  for (int count = model.processor().size("min_patches"); count <= most; ++count) {
    for (int columns = 1; columns <= count; ++columns) {
      const Extent grid = {columns, count / columns};
      const double error = std::abs(aspect_of(image) - aspect_of(grid));
      const bool better =
          error < best_error || (error == best_error && 2 * image.area() > tile.area() * count);
      if (grid.area() == count && better) std::tie(best, best_error) = std::pair(grid, error);
    }
  }
  ImageLayout layout{
      .views = {stretched({times(best.width, tile.width), times(best.height, tile.height)}, tile)},
      .text = "<img>*</img>"};
  if (best.area() > 1) layout.views.push_back(whole(tile));
  return layout;
}

std::string ImageLayout::spelt(std::string_view marker) const {
  std::string run;
  for (auto count = rows / std::ranges::count(text, kRun); count > 0; --count) run += marker;
  std::string result;
  for (const char letter : text) letter == kRun ? result += run : result += letter;
  return result;
}

Extent grid_of(Extent canvas, Extent tile) {
  if (canvas.width < 1 || canvas.height < 1 || canvas.area() > kMaxCanvas) {
    fail("the model would resize the image to {} x {}, and the limit is {} pixels", canvas.width,
         canvas.height, kMaxCanvas);
  }
  if (tile.area() == 0) return {};
  const Extent grid = {canvas.width / tile.width, canvas.height / tile.height};
  if (grid.area() * tile.area() != canvas.area() || grid.area() > kMaxTiles) {
    fail("{} x {} pixels cannot be cut into {} or fewer tiles of {} x {}", canvas.width, canvas.height,
         kMaxTiles, tile.width, tile.height);
  }
  return grid;
}

std::vector<Bitmap> cut_tiles(const Bitmap& image, const ImageLayout& layout, Filter filter, int threads) {
  std::vector<Bitmap> tiles;
  Bitmap canvas;
  for (const View& view : layout.views) {
    const Bitmap* source = view.from_previous ? &canvas : &image;
    for (const Extent size : view.sizes) source = &(canvas = resized(*source, size, filter, threads));
    if (source != &canvas || canvas.extent != view.canvas) canvas = centered(*source, view.canvas, view.fill);
    const Extent grid = grid_of(view.canvas, view.tile);
    for (int index = 0; index < grid.area(); ++index) {
      Bitmap& tile = tiles.emplace_back(view.tile);
      for (int y = 0; y < view.tile.height; ++y) {
        std::copy_n(
            canvas.at(index % grid.width * view.tile.width, index / grid.width * view.tile.height + y),
            view.tile.width * kChannels, tile.at(0, y));
      }
    }
  }
  return tiles;
}

}  // namespace rushlight
