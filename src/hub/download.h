#pragma once

#include <string>
#include <vector>

#include "hub/cache.h"
#include "hub/remote.h"
#include "rushlight/hub.h"

namespace rushlight::hub {

// Brings files into `snapshot`, fetching only the bytes that the cache lacks.
void download(RemoteRepository& remote, const RepositoryCache& cache, const Snapshot& snapshot,
              const std::vector<std::string>& names, const ProgressCallback& progress);

}  // namespace rushlight::hub
