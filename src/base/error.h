#pragma once

#include <fmt/core.h>

#include <utility>

#include "rushlight/error.h"

namespace rushlight {

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Runs `work`. An error that leaves it is prefixed with `subject`, such as the file being read.
template <class Work>
decltype(auto) about(std::string_view subject, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const Error& error) {
    fail("{}: {}", subject, error.what());
  }
}

// Throws "`action`: <the text of errno>".
[[noreturn]] void fail_with_errno(std::string_view action);

}  // namespace rushlight
