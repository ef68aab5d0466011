#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hub/snapshot.h"

namespace rushlight::hub {

// One repository in the cache, laid out as huggingface_hub does it:
//
//   models--org--name/blobs/CHECKSUM            the contents of a file
//                     snapshots/COMMIT/NAME     a relative link to a blob
//                     trees/COMMIT.json         the commit's listing
//                     refs/REVISION             the commit that a branch or tag was last seen at
//   .locks/models--org--name/CHECKSUM.lock      held while a blob is written
class RepositoryCache {
 public:
  explicit RepositoryCache(const std::string& repository);

  // The repositories that have a folder in the cache.
  static std::vector<std::string> repositories();

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path blobs_folder() const { return folder_ / "blobs"; }
  std::filesystem::path blob(const FileEntry& entry) const { return blobs_folder() / entry.checksum(); }
  std::filesystem::path lock_file(const FileEntry& entry) const;
  bool is_writable() const;

  std::vector<std::string> commits() const;
  std::optional<std::string> commit_of(const std::string& revision) const;
  void save_revision(const std::string& revision, const std::string& commit) const;

  // The snapshot with its full listing, if a readable one was saved.
  std::optional<Snapshot> listed_snapshot(const std::string& commit) const;
  // The snapshot as if the files on disk were all that it has. Their checksums are left empty.
  Snapshot snapshot_on_disk(const std::string& commit) const;
  Snapshot save_listing(const std::string& commit, Listing files) const;

  // Makes a file whose blob is in place appear in `snapshot`.
  void link(const Snapshot& snapshot, const std::string& name) const;

 private:
  std::filesystem::path snapshot_folder(const std::string& commit) const;
  std::filesystem::path listing_file(const std::string& commit) const;

  std::filesystem::path folder_;
};

}  // namespace rushlight::hub
