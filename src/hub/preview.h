#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "hub/reference.h"
#include "hub/remote.h"

namespace rushlight::hub {

// A new folder among the system's temporary files, deleted with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// Enough of a model to describe it.
struct Preview {
  std::filesystem::path path;           // A GGUF file or a folder.
  std::vector<std::string> neighbours;  // The names of the files in its repository or folder.
  // If set, `path` lies in it, and the weights' files are sparse: zeros stand for all but their headers.
  std::unique_ptr<TemporaryFolder> stand_in;
};

Preview preview_on_disk(const std::filesystem::path& path);
Preview preview_in_snapshot(const std::filesystem::path& path, const Snapshot& snapshot);

// Fetches a model's small files and the headers of its weights. The cache is not touched.
Preview fetch_preview(RemoteRepository& remote, const Reference& reference, Snapshot snapshot,
                      const Heartbeat& heartbeat);

}  // namespace rushlight::hub
