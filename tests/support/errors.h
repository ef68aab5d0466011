#pragma once

#include <string>

#include "rushlight/error.h"

namespace rushlight {

// The message of the error that `work` throws.
template <class Work>
std::string error_of(Work&& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace rushlight
