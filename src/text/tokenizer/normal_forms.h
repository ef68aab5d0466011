#pragma once

#include "text/tokenizer/text.h"

namespace rushlight::tokenization {

// NFD by default; with `composed`, NFC; with `compatibility`, NFKD or NFKC.
struct NormalForm {
  bool composed = false;
  bool compatibility = false;

  Text operator()(TextView text) const;
};

}  // namespace rushlight::tokenization
