#include <cstdio>

#include "image/source.h"
#include "models/vision/model.h"

// show_pixels IMAGE [MODEL]: writes the image's pixels, or those of each tile that the model makes of it.
// Each is a line with its width and height, and then its bytes.
int main(int count, char** arguments) try {
  using namespace rushlight;
  std::vector<Bitmap> bitmaps = {Image::from_file(arguments[1]).source().decode()};
  if (count > 2) bitmaps = VisionModel(open_checkpoint(arguments[2])).tiles(bitmaps[0], 1);
  for (const Bitmap& bitmap : bitmaps) {
    std::printf("%d %d\n", bitmap.extent.width, bitmap.extent.height);
    std::fwrite(bitmap.bytes.data(), 1, bitmap.bytes.size(), stdout);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
