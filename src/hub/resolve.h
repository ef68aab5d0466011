#pragma once

#include <filesystem>
#include <string>

#include "rushlight/hub.h"

namespace rushlight {

// Which of a repository's files a caller will read. A GGUF file holds both.
enum class Need { kTokenizer, kModel };

// The local file or folder for a model reference, downloaded if it has to be.
// A reference that exists on disk is returned as it is.
std::filesystem::path resolve(const std::string& reference, Need need, const HubOptions& options = {});

namespace hub {
struct Preview;
}

// The model that `resolve` would give. If that would take a download, a stand-in with only its headers.
hub::Preview preview(const std::string& reference, const HubOptions& options = {});

}  // namespace rushlight
