#pragma once

#include <stdexcept>
#include <string>

namespace rushlight {

// Every failure that the library reports. The message says what was found and what was wanted.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace rushlight
