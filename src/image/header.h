#pragma once

#include <string_view>

#include "image/bitmap.h"

namespace rushlight {

enum class ImageFormat { kRgb, kJpeg, kPng, kWebp };

struct ImageHeader {
  ImageFormat format = ImageFormat::kRgb;
  Extent extent;        // As it is stored.
  int orientation = 1;  // EXIF's.
};

// Walks a file's structure without decoding it. Fails, naming the cause, if it is of another kind or cut off.
ImageHeader read_image_header(std::string_view bytes);

}  // namespace rushlight
