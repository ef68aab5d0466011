// Listing the cache, and deleting from it.

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "formats/gguf.h"
#include "hub/cache.h"
#include "hub/files.h"
#include "hub/gguf_choice.h"
#include "rushlight/hub.h"

namespace rushlight {
namespace hub {
namespace {

namespace fs = std::filesystem;

// Adds up files, each once however many links lead to it.
class SizeCounter {
 public:
  std::uint64_t add(const fs::path& path) {
    std::error_code error;
    const fs::path file = fs::canonical(path, error);
    if (error || !counted_.insert(file).second) return 0;
    const std::uint64_t size = fs::file_size(file, error);
    return error ? 0 : size;
  }

 private:
  std::set<fs::path> counted_;
};

// What is on disk of each commit, with the main branch's first.
std::vector<Snapshot> snapshots_of(const RepositoryCache& cache) {
  std::vector<std::string> commits = cache.commits();
  const std::optional<std::string> main = cache.commit_of("main");
  std::ranges::sort(commits, {},
                    [&](const std::string& commit) { return std::pair(commit != main, commit); });
  std::vector<Snapshot> snapshots;
  snapshots.reserve(commits.size());
  for (const std::string& commit : commits) snapshots.push_back(cache.snapshot_on_disk(commit));
  return snapshots;
}

// Each GGUF file is a model, and so is the rest of the repository unless it merely accompanies them.
void add_models(const std::string& repository, std::map<std::string, CachedModel>& models) {
  const RepositoryCache cache(repository);
  const std::vector<Snapshot> snapshots = snapshots_of(cache);
  bool has_gguf = false;
  bool has_safetensors = false;
  SizeCounter counter;
  for (const Snapshot& snapshot : snapshots) {
    for (const std::string& name : gguf_files(snapshot.files)) {
      const std::string reference = fmt::format("{}@{}", repository, name);
      CachedModel& model =
          models.emplace(reference, CachedModel{reference, 0, snapshot.folder / name}).first->second;
      for (const std::string& part : gguf_part_names(name))
        model.bytes += counter.add(snapshot.folder / part);
      has_gguf = true;
    }
    for (const auto& [name, entry] : snapshot.files) has_safetensors |= name.ends_with(".safetensors");
  }
  if (has_gguf && !has_safetensors) return;

  CachedModel rest{repository, 0, snapshots.empty() ? cache.folder() : snapshots.front().folder};
  for (const fs::path& blob : files_below(cache.blobs_folder())) rest.bytes += counter.add(blob);
  for (const Snapshot& snapshot : snapshots) {
    for (const auto& [name, entry] : snapshot.files) rest.bytes += counter.add(snapshot.folder / name);
  }
  if (rest.bytes > 0) models.emplace(repository, std::move(rest));
}

// What deleting `path` frees. A link frees nothing.
std::uint64_t own_size(const fs::path& path) {
  return fs::is_regular_file(fs::symlink_status(path)) ? fs::file_size(path) : 0;
}

std::uint64_t remove_repository(const RepositoryCache& cache) {
  std::uint64_t freed = 0;
  if (!fs::is_symlink(cache.folder())) {
    for (const fs::path& file : files_below(cache.folder())) freed += own_size(file);
  }
  fs::remove_all(cache.folder());
  return freed;
}

// `path` with the links among its folders resolved, but not itself if it is one.
fs::path real_location(const fs::path& path) { return fs::canonical(path.parent_path()) / path.filename(); }

std::uint64_t remove_gguf(const Reference& reference, const RepositoryCache& cache) {
  const std::vector<Snapshot> snapshots = snapshots_of(cache);
  Listing cached;
  for (const Snapshot& snapshot : snapshots) cached.insert(snapshot.files.begin(), snapshot.files.end());
  const std::vector<std::string> names =
      gguf_part_names(about("in the cache", [&] { return choose_gguf(reference, cached); }));
  const std::set<std::string> parts(names.begin(), names.end());

  const fs::path folder = fs::canonical(cache.folder());
  std::set<fs::path> unwanted;
  std::set<fs::path> in_use;
  for (const Snapshot& snapshot : snapshots) {
    for (const auto& [name, entry] : snapshot.files) {
      std::set<fs::path>& group = parts.contains(name) ? unwanted : in_use;
      const fs::path file = real_location(snapshot.folder / name);
      group.insert(file);
      // One step only: a blob may itself be a link, into a store that repositories share.
      if (fs::is_symlink(file)) group.insert(real_location(file.parent_path() / fs::read_symlink(file)));
    }
  }
  std::uint64_t freed = 0;
  for (const fs::path& file : unwanted) {
    if (in_use.contains(file) || !file.string().starts_with((folder / "").string())) continue;
    freed += own_size(file);
    fs::remove(file);
  }
  if (in_use.empty() && files_below(cache.blobs_folder()).empty()) freed += remove_repository(cache);
  return freed;
}

}  // namespace
}  // namespace hub

std::vector<CachedModel> list_cached() {
  return hub::with_file_errors([] {
    std::map<std::string, CachedModel> by_reference;
    for (const std::string& repository : hub::RepositoryCache::repositories()) {
      hub::add_models(repository, by_reference);
    }
    std::vector<CachedModel> models;
    models.reserve(by_reference.size());
    for (auto& [reference, model] : by_reference) models.push_back(std::move(model));
    return models;
  });
}

std::uint64_t remove_cached(const std::string& reference) {
  const std::optional<hub::Reference> parsed = hub::parse_reference(reference);
  if (!parsed) fail("'{}' is not a hub id such as org/name; only cached models can be removed", reference);
  return hub::with_file_errors([&] {
    const hub::RepositoryCache cache(parsed->repository);
    if (!std::filesystem::exists(cache.folder())) {
      fail("{} is not in the cache at {}", parsed->repository, cache.folder().parent_path().string());
    }
    return parsed->names_gguf() ? hub::remove_gguf(*parsed, cache) : hub::remove_repository(cache);
  });
}

}  // namespace rushlight
