#pragma once

#include <cstdint>
#include <string>

namespace rushlight {

// An index into a model's vocabulary.
using Token = std::int32_t;

// A JSON document as text. It carries data of open shape without tying callers to a JSON library.
struct Json {
  std::string text;
};

}  // namespace rushlight
