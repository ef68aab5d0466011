#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace rushlight {

void fail_with_errno(std::string_view action) {
  const int code = errno;
  fail("{}: {}", action, std::generic_category().message(code));
}

}  // namespace rushlight
