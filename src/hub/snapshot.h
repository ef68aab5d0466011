#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace rushlight::hub {

struct FileEntry {
  std::uint64_t size = 0;
  std::string git_sha1;
  std::string sha256;    // Only for a file in large-file storage, whose git object is a mere pointer.
  std::string xet_hash;  // Kept for huggingface_hub, which reads our listings.

  // The checksum of the contents, which names them in the cache.
  const std::string& checksum() const { return sha256.empty() ? git_sha1 : sha256; }
};

// A repository's files, by their paths within it.
using Listing = std::map<std::string, FileEntry>;

// Adds a file whose name and checksums come from outside. Fails unless they are safe to put in paths.
void add_file(Listing& listing, const std::string& name, FileEntry entry);

// One commit of a repository: the files that it has, and the folder that holds those downloaded so far.
struct Snapshot {
  std::string commit;
  std::filesystem::path folder;
  Listing files;

  bool lists(const std::string& name) const { return files.contains(name); }
  bool holds(const std::string& name) const;
};

// Whether `path` leads to a file of that size.
bool has_size(const std::filesystem::path& path, std::uint64_t size);

}  // namespace rushlight::hub
