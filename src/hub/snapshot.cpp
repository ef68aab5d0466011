#include "hub/snapshot.h"

#include "base/error.h"
#include "hub/names.h"

namespace rushlight::hub {

void add_file(Listing& listing, const std::string& name, FileEntry entry) {
  require_contained(name, "a file's name");
  if (!is_hash(entry.checksum(), entry.sha256.empty() ? kSha1Digits : kSha256Digits)) {
    fail("the checksum of {} is not a SHA-1 or SHA-256 hash", name);
  }
  if (static_cast<std::int64_t>(entry.size) < 0) fail("the size of {} is negative", name);
  listing[name] = std::move(entry);
}

bool Snapshot::holds(const std::string& name) const { return has_size(folder / name, files.at(name).size); }

bool has_size(const std::filesystem::path& path, std::uint64_t size) {
  std::error_code error;
  return std::filesystem::file_size(path, error) == size && !error;
}

}  // namespace rushlight::hub
