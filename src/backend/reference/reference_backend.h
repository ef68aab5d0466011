#pragma once

#include <memory>

#include "backend/backend.h"

namespace rushlight {

// Every op as the plainest loop that defines it, in double precision. The other back ends are held to it.
std::unique_ptr<Backend> make_reference_backend();

}  // namespace rushlight
