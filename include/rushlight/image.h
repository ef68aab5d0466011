#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace rushlight {

class ImageSource;

// A picture for a message. Copies share it.
//
// Making one checks its header and that it is whole. It is decoded only when a model has to look at it.
class Image {
 public:
  // JPEG, PNG or WebP, known by content.
  static Image from_file(const std::filesystem::path& path);
  static Image from_bytes(std::string bytes);
  // "data:image/png;base64,...". No other kind of URL is followed.
  static Image from_data_url(std::string_view url);
  // Rows from the top, with three bytes for each pixel.
  static Image from_rgb(int width, int height, std::string pixels);
  // Fails as that would for an image of this size, before any pixels have to be made.
  static void check_size(int width, int height);

  // Once it is upright.
  int width() const;
  int height() const;

  const ImageSource& source() const { return *source_; }

 private:
  explicit Image(std::shared_ptr<const ImageSource> source) : source_(std::move(source)) {}

  std::shared_ptr<const ImageSource> source_;
};

}  // namespace rushlight
