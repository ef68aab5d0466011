#pragma once

#include "image/header.h"

namespace rushlight {

// The pixels as they are stored, with any transparency laid over white. Colour profiles are not applied.
Bitmap decode_image(std::string_view bytes, const ImageHeader& header);

}  // namespace rushlight
