#include "image/source.h"

#include <openssl/evp.h>

#include <algorithm>
#include <fstream>

#include "base/error.h"
#include "image/decode.h"

namespace rushlight {
namespace {

constexpr std::int64_t kMaxPixels = 120'000'000;
constexpr std::int64_t kMaxAspectRatio = 200;
constexpr size_t kMaxFileBytes = 256 << 20;

// Either alphabet, with or without padding and line breaks.
std::string decode_base64(std::string_view text) {
  static constexpr auto kValues = [] {
    constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<std::int8_t, 256> values{};
    values.fill(-1);
    for (std::int8_t value = 0; const char digit : kDigits) values[digit] = value++;
    values['-'] = values['+'];
    values['_'] = values['/'];
    return values;
  }();
  std::string bytes;
  bytes.reserve(text.size() / 4 * 3 + 2);
  unsigned pending = 0;
  int bits = 0;
  for (const unsigned char letter : text.substr(0, text.find_last_not_of("=\r\n ") + 1)) {
    if (letter == '\r' || letter == '\n' || letter == ' ') continue;
    if (kValues[letter] < 0) fail("the image's data is not base64");
    pending = pending << 6 | kValues[letter];
    bits += 6;
    if (bits < 8) continue;
    bits -= 8;
    bytes += static_cast<char>(pending >> bits);
  }
  return bytes;
}

}  // namespace

ImageSource::ImageSource(ImageHeader header, std::string bytes) : header_(header), bytes_(std::move(bytes)) {
  Image::check_size(header.extent.width, header.extent.height);
  if (EVP_Digest(bytes_.data(), bytes_.size(), reinterpret_cast<unsigned char*>(digest_.data()), nullptr,
                 EVP_sha256(), nullptr) != 1) {
    fail("OpenSSL cannot compute SHA-256");
  }
  if (header.format == ImageFormat::kRgb) digest_[0] += header.extent.width;  // Plain pixels do not say it.
}

Bitmap ImageSource::decode() const { return upright(decode_image(bytes_, header_), header_.orientation); }

// It is read rather than mapped, since it may be a pipe, or be written again while it is in a conversation.
Image Image::from_file(const std::filesystem::path& path) {
  if (path.native().find('\0') != std::string::npos) fail("an image's path has a NUL character in it");
  std::ifstream file(path, std::ios::binary);
  if (!file) fail_with_errno(fmt::format("cannot open {}", path.string()));
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (file && bytes.size() <= kMaxFileBytes) {
    bytes.append(block.data(), file.read(block.data(), block.size()).gcount());
  }
  if (file.bad()) fail_with_errno(fmt::format("cannot read {}", path.string()));
  return about(path.string(), [&] { return from_bytes(std::move(bytes)); });
}

Image Image::from_bytes(std::string bytes) {
  if (bytes.size() > kMaxFileBytes)
    fail("the file is past the limit of {} MB for an image", kMaxFileBytes >> 20);
  const ImageHeader header = read_image_header(bytes);
  return Image(std::make_shared<ImageSource>(header, std::move(bytes)));
}

Image Image::from_data_url(std::string_view url) {
  const size_t comma = url.find(',');
  if (!url.starts_with("data:") || comma == url.npos || !url.substr(0, comma).ends_with(";base64")) {
    fail("an image must be inline, as data:image/jpeg;base64,...; no path is read and no URL is fetched");
  }
  return from_bytes(decode_base64(url.substr(comma + 1)));
}

Image Image::from_rgb(int width, int height, std::string pixels) {
  const Extent extent{width, height};
  check_size(width, height);
  if (std::ssize(pixels) != extent.area() * kChannels) {
    fail("{} x {} pixels take {} bytes, not {}", width, height, extent.area() * kChannels, pixels.size());
  }
  return Image(std::make_shared<ImageSource>(ImageHeader{.extent = extent}, std::move(pixels)));
}

void Image::check_size(int width, int height) {
  if (width < 1 || height < 1) fail("the image has no pixels");
  if (Extent{width, height}.area() > kMaxPixels) {
    fail("the image has {} x {} pixels, and the limit is {} million", width, height, kMaxPixels / 1'000'000);
  }
  if (std::max(width, height) > kMaxAspectRatio * std::min(width, height)) {
    fail("the image has {} x {} pixels, and one side may be at most {} times the other", width, height,
         kMaxAspectRatio);
  }
}

int Image::width() const { return source_->extent().width; }
int Image::height() const { return source_->extent().height; }

}  // namespace rushlight
