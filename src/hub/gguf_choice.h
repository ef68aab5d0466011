#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "hub/reference.h"
#include "hub/snapshot.h"

namespace rushlight::hub {

// The GGUF files in `files`, with each split one under the name of its first part.
std::set<std::string> gguf_files(const Listing& files);

// False for the projectors and importance matrices that are published beside models.
bool is_gguf_model(const std::string& name);

bool is_projector(const std::string& name);

// The mmproj file for `model` among the files near it: one that is named after it, or after no model, or any
// if there is no other model. Of those, one with the model's own quantization, or else with 16 bits.
std::optional<std::string> choose_projector(const std::string& model, const std::vector<std::string>& names);

// The file (the first part) that `reference` means. Fails with the choices unless there is exactly one.
std::string choose_gguf(const Reference& reference, const Listing& files);

}  // namespace rushlight::hub
