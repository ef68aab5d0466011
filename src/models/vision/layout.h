#pragma once

#include <string>
#include <vector>

#include "image/bitmap.h"

namespace rushlight {

class VisionModel;

// What a model makes of an image. It depends on the image's size alone, so a prompt needs no pixels.
struct ImageLayout {
  // The image, resized to each size in turn, centred on a canvas, and cut into tiles row by row.
  struct View {
    std::vector<Extent> sizes;
    Extent canvas;
    Extent tile;
    bool from_previous = false;  // It starts from the view before, and not from the image.
    Color fill{};
  };
  static constexpr int kLineBreak = -1;
  static constexpr char kRun = '*';

  std::vector<View> views;
  // In the prompt. The image's tokens are shared equally among the kRun in it.
  std::string text = {kRun};
  // For each token, which of the tiles' rows it is, or kLineBreak. If it is empty, all of them in order.
  std::vector<int> order;
  int columns = 0;  // If not 0, the rope sees the tokens as a grid of this width.
  int rows = 0;     // How many tokens there are. The functions below leave it to their caller.

  // The text, with `marker` for each token.
  std::string spelt(std::string_view marker) const;
};

// Each follows the processor of that name in transformers, down to how it rounds.
namespace layouts {

ImageLayout idefics3(const VisionModel& model, Extent image);
ImageLayout llava(const VisionModel& model, Extent image);
ImageLayout llava_next(const VisionModel& model, Extent image);
ImageLayout gemma3(const VisionModel& model, Extent image);
ImageLayout gemma4(const VisionModel& model, Extent image);
ImageLayout qwen2_vl(const VisionModel& model, Extent image);
ImageLayout internvl(const VisionModel& model, Extent image);

}  // namespace layouts

// Fails past the limits on a canvas and on its tiles.
Extent grid_of(Extent canvas, Extent tile);

std::vector<Bitmap> cut_tiles(const Bitmap& image, const ImageLayout& layout, Filter filter, int threads);

}  // namespace rushlight
