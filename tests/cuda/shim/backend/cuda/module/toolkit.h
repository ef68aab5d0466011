#pragma once

// Takes the place of the module's header of this name, so that its real source runs on the CPU.
#include "shim/intrinsics.h"
#include "shim/runtime.h"
