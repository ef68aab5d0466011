#include "hub/cache.h"

#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "base/mapped_file.h"
#include "hub/files.h"
#include "hub/names.h"
#include "hub/settings.h"

namespace rushlight::hub {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFolderPrefix = "models--";
constexpr int kListingVersion = 1;

// Tells backup programs to skip the cache. The first line is fixed by https://bford.info/cachedir/.
constexpr std::string_view kCacheTag = "Signature: 8a477f597d28d172789f06886806bc55\n# Downloaded models.\n";

std::vector<std::string> folders_in(const fs::path& folder) {
  std::vector<std::string> names;
  if (!fs::is_directory(folder)) return names;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    if (entry.is_directory()) names.push_back(entry.path().filename());
  }
  return names;
}

Listing read_listing(const fs::path& path) {
  const json::object saved = read_json_object(path);
  if (get<int>(saved, "format_version") != kListingVersion) fail("the listing has an unknown format");
  Listing files;
  for (const auto& file : as_object(require(saved, "files"), "files")) {
    const json::object& entry = as_object(file.value(), "a file");
    add_file(files, file.key(),
             {.size = static_cast<std::uint64_t>(get<std::int64_t>(entry, "size")),
              .git_sha1 = get<std::string>(entry, "blob_id"),
              .sha256 = get_or<std::string>(entry, "lfs_sha256", "")});
  }
  return files;
}

std::string listing_text(const Listing& files) {
  json::object entries;
  for (const auto& [name, entry] : files) {
    json::object& saved = entries[name].emplace_object();
    saved["size"] = entry.size;
    saved["blob_id"] = entry.git_sha1;
    if (!entry.sha256.empty()) {
      saved["lfs_sha256"] = entry.sha256;
      saved["lfs_size"] = entry.size;
    }
    if (!entry.xet_hash.empty()) saved["xet_hash"] = entry.xet_hash;
  }
  return to_json_text(json::object{{"format_version", kListingVersion}, {"files", std::move(entries)}});
}

}  // namespace

RepositoryCache::RepositoryCache(const std::string& repository) {
  std::string name = repository;
  name.replace(name.find('/'), 1, "--");
  folder_ = cache_folder() / name.insert(0, kFolderPrefix);
}

std::vector<std::string> RepositoryCache::repositories() {
  std::vector<std::string> repositories;
  for (std::string name : folders_in(cache_folder())) {
    const size_t separator = name.find("--", kFolderPrefix.size());
    if (!name.starts_with(kFolderPrefix) || separator == name.npos) continue;
    name.replace(separator, 2, "/").erase(0, kFolderPrefix.size());
    if (is_repository_name(name)) repositories.push_back(name);
  }
  return repositories;
}

fs::path RepositoryCache::lock_file(const FileEntry& entry) const {
  return folder_.parent_path() / ".locks" / folder_.filename() / (entry.checksum() + ".lock");
}

bool RepositoryCache::is_writable() const { return access(folder_.c_str(), W_OK) == 0; }

std::vector<std::string> RepositoryCache::commits() const { return folders_in(folder_ / "snapshots"); }

std::optional<std::string> RepositoryCache::commit_of(const std::string& revision) const {
  if (is_hash(revision, kSha1Digits)) return revision;
  const fs::path file = folder_ / "refs" / revision;
  if (!fs::is_regular_file(file)) return std::nullopt;
  const std::string commit = trimmed(read_text_file(file));
  return is_hash(commit, kSha1Digits) ? std::optional(commit) : std::nullopt;
}

void RepositoryCache::save_revision(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) != commit) replace_file(folder_ / "refs" / revision, commit, folder_);
}

std::optional<Snapshot> RepositoryCache::listed_snapshot(const std::string& commit) const {
  try {
    return Snapshot{commit, snapshot_folder(commit), read_listing(listing_file(commit))};
  } catch (const Error&) {
    return std::nullopt;  // Absent, damaged, or another user's: the hub can say it again.
  }
}

Snapshot RepositoryCache::snapshot_on_disk(const std::string& commit) const {
  Snapshot snapshot{commit, snapshot_folder(commit)};
  for (const fs::path& file : files_below(snapshot.folder)) {
    std::error_code broken_link;
    const std::uint64_t size = fs::file_size(file, broken_link);
    if (!broken_link) snapshot.files[file.lexically_relative(snapshot.folder)].size = size;
  }
  return snapshot;
}

Snapshot RepositoryCache::save_listing(const std::string& commit, Listing files) const {
  fs::create_directories(snapshot_folder(commit));
  const fs::path tag = folder_.parent_path() / "CACHEDIR.TAG";
  if (!fs::exists(tag) && access(tag.parent_path().c_str(), W_OK) == 0) {
    replace_file(tag, kCacheTag, tag.parent_path());
  }
  replace_file(listing_file(commit), listing_text(files), folder_);
  return {commit, snapshot_folder(commit), std::move(files)};
}

void RepositoryCache::link(const Snapshot& snapshot, const std::string& name) const {
  replace_link(snapshot.folder / name, blob(snapshot.files.at(name)), folder_);
}

fs::path RepositoryCache::snapshot_folder(const std::string& commit) const {
  return folder_ / "snapshots" / commit;
}

fs::path RepositoryCache::listing_file(const std::string& commit) const {
  return folder_ / "trees" / (commit + ".json");
}

}  // namespace rushlight::hub
