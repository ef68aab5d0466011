#include "hub/resolve.h"

#include "base/error.h"

namespace rushlight {

std::filesystem::path resolve(const std::string& reference, Need, const HubOptions&) {
  if (!std::filesystem::exists(reference)) fail("{} does not exist", reference);
  return reference;
}

}  // namespace rushlight
