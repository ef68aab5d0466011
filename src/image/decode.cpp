#include "image/decode.h"

#include <csetjmp>
#include <cstdio>
#include <cstring>

// These need <cstdio> before them.
#include <jerror.h>
#include <jpeglib.h>
#include <png.h>
#include <webp/decode.h>

#include "base/error.h"
#include "base/on_exit.h"

namespace rushlight {
namespace {

const std::uint8_t* data_of(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

// libjpeg and libpng report an error by a long jump.
struct Escape {
  [[noreturn]] void jump(const char* reason) {
    std::snprintf(message, sizeof message, "%s", reason);
    std::longjmp(target, 1);  // NOLINT(cert-err52-cpp)
  }

  // `calls` must make nothing that has a destructor.
  template <class Calls>
  void guard(std::string_view format, const Calls& calls) {
    if (setjmp(target) != 0)
      fail("the {} file cannot be decoded: {}", format, message);  // NOLINT(cert-err52-cpp)
    calls();
  }

  std::jmp_buf target;
  char message[JMSG_LENGTH_MAX];
};

// Pixels of four bytes, which are then narrowed to three where they lie.
class WideBitmap {
 public:
  explicit WideBitmap(Extent extent) {
    bitmap_.extent = extent;
    bitmap_.bytes.resize(extent.area() * 4);
  }

  int row_bytes() const { return bitmap_.extent.width * 4; }
  std::uint8_t* row(size_t y) { return bitmap_.bytes.data() + y * row_bytes(); }

  // `mix(channel, fourth)` is 255 times the result.
  template <class Mix>
  Bitmap narrowed(const Mix& mix) && {
    std::uint8_t* out = row(0);
    for (const std::uint8_t* in = out, *end = row(bitmap_.extent.height); in < end; in += 4) {
      const int fourth = in[3];
      for (int channel = 0; channel < kChannels; ++channel) *out++ = (mix(in[channel], fourth) + 127) / 255;
    }
    bitmap_.bytes.resize(out - row(0));
    return std::move(bitmap_);
  }

  Bitmap over_white() && {
    return std::move(*this).narrowed(
        [](int value, int alpha) { return value * alpha + 255 * (255 - alpha); });
  }

 private:
  Bitmap bitmap_;
};

[[noreturn]] void leave_jpeg(j_common_ptr state) {
  char reason[JMSG_LENGTH_MAX];
  state->err->format_message(state, reason);
  static_cast<Escape*>(state->client_data)->jump(reason);
}

// After these warnings, libjpeg would go on with grey in place of what it lost.
void heed_jpeg(j_common_ptr state, int) {
  for (const int loss : {JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_MUST_RESYNC}) {
    if (state->err->msg_code == loss) leave_jpeg(state);
  }
}

Bitmap decode_jpeg(std::string_view bytes, Extent extent) {
  Escape escape;
  jpeg_error_mgr errors;
  jpeg_decompress_struct state{.err = jpeg_std_error(&errors), .client_data = &escape};
  errors.error_exit = leave_jpeg;
  errors.emit_message = heed_jpeg;
  const OnExit destroy([&] { jpeg_destroy_decompress(&state); });
  WideBitmap pixels(extent);
  escape.guard("JPEG", [&] {
    jpeg_create_decompress(&state);
    jpeg_mem_src(&state, data_of(bytes), bytes.size());
    jpeg_read_header(&state, TRUE);
    if (Extent{static_cast<int>(state.image_width), static_cast<int>(state.image_height)} != extent) {
      escape.jump("it gives two sizes");
    }
    if (state.out_color_space != JCS_CMYK) state.out_color_space = JCS_EXT_RGBA;
    jpeg_start_decompress(&state);
    while (state.output_scanline < state.output_height) {
      JSAMPROW row = pixels.row(state.output_scanline);
      jpeg_read_scanlines(&state, &row, 1);
    }
  });
  // CMYK is stored as Adobe began it, with 255 for no ink. An opaque alpha is then the same as no black.
  return std::move(pixels).narrowed([](int value, int light) { return value * light; });
}

[[noreturn]] void leave_png(png_structp state, const char* reason) {
  static_cast<Escape*>(png_get_error_ptr(state))->jump(reason);
}

void read_png_bytes(png_structp state, png_bytep out, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(state));
  if (count > rest.size()) leave_png(state, "it is cut off");
  std::memcpy(out, rest.data(), count);
  rest.remove_prefix(count);
}

Bitmap decode_png(std::string_view bytes, Extent extent) {
  Escape escape;
  png_structp state = nullptr;
  png_infop info = nullptr;
  const OnExit destroy([&] { png_destroy_read_struct(&state, &info, nullptr); });
  WideBitmap pixels(extent);
  escape.guard("PNG", [&] {
    state =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &escape, leave_png, [](png_structp, const char*) {});
    info = png_create_info_struct(state);
    if (!info) escape.jump("there is no memory");
    png_set_read_fn(state, &bytes, read_png_bytes);
    // Only the chunks that make pixels are read, so compressed text is never inflated.
    png_set_keep_unknown_chunks(state, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(state, info);
    if (Extent{static_cast<int>(png_get_image_width(state, info)),
               static_cast<int>(png_get_image_height(state, info))} != extent) {
      escape.jump("it gives two sizes");
    }
    png_set_expand(state);
    png_set_strip_16(state);
    png_set_gray_to_rgb(state);
    png_set_add_alpha(state, 255, PNG_FILLER_AFTER);
    for (int passes = png_set_interlace_handling(state); passes > 0; --passes) {
      for (int y = 0; y < extent.height; ++y) png_read_row(state, pixels.row(y), nullptr);
    }
  });
  return std::move(pixels).over_white();
}

Bitmap decode_webp(std::string_view bytes, Extent extent) {
  WideBitmap pixels(extent);
  if (!WebPDecodeRGBAInto(data_of(bytes), bytes.size(), pixels.row(0), extent.area() * 4,
                          pixels.row_bytes())) {
    fail("the WebP file cannot be decoded");
  }
  return std::move(pixels).over_white();
}

}  // namespace

Bitmap decode_image(std::string_view bytes, const ImageHeader& header) {
  if (header.format == ImageFormat::kJpeg) return decode_jpeg(bytes, header.extent);
  if (header.format == ImageFormat::kPng) return decode_png(bytes, header.extent);
  if (header.format == ImageFormat::kWebp) return decode_webp(bytes, header.extent);
  Bitmap bitmap(header.extent);
  std::memcpy(bitmap.bytes.data(), bytes.data(), bitmap.bytes.size());
  return bitmap;
}

}  // namespace rushlight
