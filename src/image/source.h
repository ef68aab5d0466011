#pragma once

#include <string>

#include "image/header.h"
#include "rushlight/image.h"

namespace rushlight {

// What an Image holds: a file's bytes or plain pixels, within the limits.
class ImageSource {
 public:
  using Digest = std::array<std::uint32_t, 8>;

  ImageSource(ImageHeader header, std::string bytes);

  Extent extent() const { return upright(header_.extent, header_.orientation); }
  // SHA-256. It stands for the pixels in every cache.
  const Digest& digest() const { return digest_; }
  Bitmap decode() const;

 private:
  ImageHeader header_;
  std::string bytes_;
  Digest digest_{};
};

}  // namespace rushlight
