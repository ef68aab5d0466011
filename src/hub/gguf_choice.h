#pragma once

#include <set>
#include <string>

#include "hub/reference.h"
#include "hub/snapshot.h"

namespace rushlight::hub {

// The GGUF files in `files`, with each split one under the name of its first part.
std::set<std::string> gguf_files(const Listing& files);

// False for the projectors and importance matrices that are published beside models.
bool is_gguf_model(const std::string& name);

// The file (the first part) that `reference` means. Fails with the choices unless there is exactly one.
std::string choose_gguf(const Reference& reference, const Listing& files);

}  // namespace rushlight::hub
