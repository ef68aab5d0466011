#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace rushlight {

// An index into a model's vocabulary.
using Token = std::int32_t;

// Called on a waiting caller's own thread, ten times a second. An exception from it ends the wait.
using Poll = std::function<void()>;

// A JSON document as text. It carries data of open shape without tying callers to a JSON library.
struct Json {
  std::string text;
};

}  // namespace rushlight
