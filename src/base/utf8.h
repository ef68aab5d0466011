#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace rushlight {

// The length of the longest prefix that is well-formed UTF-8.
size_t valid_utf8_prefix(std::string_view bytes);

// Fails, naming `subject` and the byte offset, unless `bytes` is well-formed UTF-8.
void require_utf8(std::string_view bytes, std::string_view subject);

// Turns bytes that arrive in pieces into whole characters. Each ill-formed sequence becomes U+FFFD,
// as in Python and Rust, wherever the pieces break.
class Utf8Stream {
 public:
  std::string push(std::string_view bytes);
  // What an unfinished last character leaves.
  std::string finish();

 private:
  std::string unfinished_;
};

// `bytes` as one `Utf8Stream` would deliver them.
std::string repair_utf8(std::string_view bytes);

}  // namespace rushlight
