#include "image/header.h"

#include <webp/decode.h>

#include <algorithm>
#include <climits>

#include "base/error.h"

namespace rushlight {
namespace {

using namespace std::string_view_literals;

// Each scan of a progressive file is a pass over the whole image. Encoders write about ten.
constexpr int kMaxScans = 100;
constexpr std::string_view kExifMark = "Exif\0\0"sv;

enum class Order { kBigEndian, kLittleEndian };

std::string_view part(std::string_view bytes, size_t at, size_t size) {
  if (at > bytes.size() || size > bytes.size() - at) fail("the file is cut off");
  return bytes.substr(at, size);
}

size_t number(std::string_view bytes, size_t at, size_t size, Order order = Order::kBigEndian) {
  const std::string_view digits = part(bytes, at, size);
  size_t value = 0;
  for (size_t index = 0; index < size; ++index) {
    value = value << 8 |
            static_cast<unsigned char>(digits[order == Order::kBigEndian ? index : size - 1 - index]);
  }
  return value;
}

int side(std::string_view bytes, size_t at, size_t size) {
  return static_cast<int>(std::min<size_t>(number(bytes, at, size), INT_MAX));
}

// EXIF data is a TIFF file. Viewers show a picture as it is stored if that data is damaged, and so do we.
int read_orientation(std::string_view exif) {
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  if (exif.starts_with(kExifMark)) exif.remove_prefix(kExifMark.size());
  if (exif.size() < 8) return 1;
  const Order order = exif.starts_with("II") ? Order::kLittleEndian : Order::kBigEndian;
  const size_t first = number(exif, 4, 4, order) + 2;
  if (first > exif.size()) return 1;
  const size_t end = std::min(exif.size(), first + number(exif, first - 2, 2, order) * kEntryBytes);
  for (size_t at = first; at + kEntryBytes <= end; at += kEntryBytes) {
    if (number(exif, at, 2, order) != kOrientationTag) continue;
    const size_t value = number(exif, at + 8, number(exif, at + 2, 2, order) == 4 ? 4 : 2, order);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

ImageHeader read_jpeg(std::string_view bytes) {
  constexpr size_t kEnd = 0xD9;
  constexpr size_t kScan = 0xDA;
  constexpr size_t kExif = 0xE1;
  ImageHeader header{ImageFormat::kJpeg};
  int scans = 0;
  for (size_t at = 2;;) {
    at = std::min(bytes.find('\xFF', at), bytes.size()) + 1;
    const size_t marker = number(bytes, at, 1);
    if (marker == kEnd) return header;
    // Within a scan, FF is followed by 0, by more of itself, or by a restart marker. None has a length.
    if (marker <= 1 || marker == 0xFF || (marker >= 0xD0 && marker < kEnd)) continue;
    const std::string_view segment = part(bytes, at + 3, std::max<size_t>(number(bytes, at + 1, 2), 2) - 2);
    at += 3 + segment.size();
    const bool is_frame = marker >> 4 == 0xC && (marker == 0xC0 || marker % 4 != 0);
    if (is_frame && header.extent.area() == 0) header.extent = {side(segment, 3, 2), side(segment, 1, 2)};
    if (marker == kExif && segment.starts_with(kExifMark) && header.orientation == 1) {
      header.orientation = read_orientation(segment);
    }
    if (marker == kScan && ++scans > kMaxScans) fail("the file has more than {} scans", kMaxScans);
  }
}

ImageHeader read_png(std::string_view bytes) {
  ImageHeader header{ImageFormat::kPng, {side(bytes, 16, 4), side(bytes, 20, 4)}};
  for (size_t at = 8;;) {
    const size_t size = number(bytes, at, 4);
    const std::string_view chunk = part(bytes, at + 4, size + 8);  // Its type, its data and a checksum.
    if (chunk.starts_with("IEND")) return header;
    if (chunk.starts_with("eXIf")) header.orientation = read_orientation(chunk.substr(4, size));
    at += 4 + chunk.size();
  }
}

ImageHeader read_webp(std::string_view bytes) {
  bytes = part(bytes, 0, number(bytes, 4, 4, Order::kLittleEndian) + 8);
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), &features) !=
      VP8_STATUS_OK) {
    fail("the WebP file's header is damaged");
  }
  if (features.has_animation != 0) fail("it is an animation, and video is not supported");
  ImageHeader header{ImageFormat::kWebp, {features.width, features.height}};
  for (size_t at = 12; at + 8 <= bytes.size();) {
    const size_t size = number(bytes, at + 4, 4, Order::kLittleEndian);
    if (part(bytes, at, 4) == "EXIF") header.orientation = read_orientation(part(bytes, at + 8, size));
    at += 8 + size + size % 2;
  }
  return header;
}

struct Signature {
  size_t at;
  std::string_view bytes;
  std::string_view name;
};

constexpr Signature kOtherPictures[] = {{4, "ftyphei", "HEIC"},     {4, "ftyphev", "HEIC"},
                                        {4, "ftypavi", "AVIF"},     {4, "ftypmif1", "HEIC or AVIF"},
                                        {0, "GIF8", "GIF"},         {0, "BM", "BMP"},
                                        {0, "II*\0"sv, "TIFF"},     {0, "MM\0*"sv, "TIFF"},
                                        {0, "%PDF", "PDF"},         {0, "<svg", "SVG"},
                                        {0, "\xFF\x0A", "JPEG XL"}, {4, "JXL ", "JPEG XL"}};
constexpr Signature kVideos[] = {
    {4, "ftyp", "MP4 or QuickTime"}, {0, "\x1A\x45\xDF\xA3", "WebM or Matroska"}, {8, "AVI ", "AVI"}};

}  // namespace

ImageHeader read_image_header(std::string_view bytes) {
  const auto matches = [&](const Signature& signature) {
    return bytes.substr(std::min(signature.at, bytes.size())).starts_with(signature.bytes);
  };
  if (bytes.empty()) fail("the file is empty");
  if (matches({0, "\xFF\xD8\xFF"})) return read_jpeg(bytes);
  if (matches({0, "\x89PNG\r\n\x1A\n"})) return read_png(bytes);
  if (matches({0, "RIFF"}) && matches({8, "WEBP"})) return read_webp(bytes);
  if (const auto* other = std::ranges::find_if(kOtherPictures, matches); other != std::end(kOtherPictures)) {
    fail("{} is not supported; convert the image to JPEG, PNG or WebP", other->name);
  }
  if (const auto* video = std::ranges::find_if(kVideos, matches); video != std::end(kVideos)) {
    fail("it is {}, and video is not supported", video->name);
  }
  fail("it is not a JPEG, PNG or WebP image");
}

}  // namespace rushlight
