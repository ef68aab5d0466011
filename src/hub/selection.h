#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "hub/reference.h"
#include "hub/resolve.h"
#include "hub/snapshot.h"

namespace rushlight::hub {

struct Selection {
  std::filesystem::path path;        // What a loader opens: a GGUF file or the snapshot's folder.
  std::vector<std::string> missing;  // Files that it will read, and that are not on disk yet.
  // Files that only images need, and that are not on disk either. A cached model loads without them.
  std::vector<std::string> missing_for_images;
};

// Picks the files that serve `need`, or fails with why there are none. Shards and modules are known only
// once the snapshot holds their index, so ask again after a download.
Selection select_files(const Reference& reference, Need need, const Snapshot& snapshot);

}  // namespace rushlight::hub
