#include "hub/download.h"

#include <algorithm>
#include <memory>
#include <thread>

#include "base/error.h"
#include "hub/files.h"
#include "hub/partial_blob.h"
#include "hub/progress.h"

namespace rushlight::hub {
namespace {

namespace fs = std::filesystem;

constexpr int kTries = 7;  // The pauses between them add up to 6 s.

std::uint64_t bytes_cached(const RepositoryCache& cache, const FileEntry& entry) {
  if (has_size(cache.blob(entry), entry.size)) return entry.size;
  std::error_code absent;
  const std::uint64_t size = fs::file_size(PartialBlob::path_for(cache.blob(entry)), absent);
  return absent || size > entry.size ? 0 : size;
}

void require_space(const RepositoryCache& cache, const Snapshot& snapshot,
                   const std::vector<std::string>& names) {
  double needed = 0;
  for (const std::string& name : names) {
    const FileEntry& entry = snapshot.files.at(name);
    needed += entry.size - bytes_cached(cache, entry);
  }
  const fs::space_info disk = fs::space(cache.folder());
  // Some network file systems give no figures.
  if (disk.capacity == 0 || needed <= disk.available) return;
  fail(
      "the download needs {:.0f} MB, but the disk of {} has {:.0f} MB free; free some space, or set "
      "HF_HUB_CACHE to a folder on a larger disk",
      needed / 1e6, cache.folder().string(), disk.available / 1e6);
}

std::unique_ptr<WritableFile> wait_for_lock(const fs::path& path, const Heartbeat& heartbeat) {
  while (true) {
    auto file = std::make_unique<WritableFile>(path);
    // Some versions of Python's filelock delete the file as they let go of it.
    if (file->try_lock() && !file->was_deleted()) return file;
    std::this_thread::sleep_for(kHeartbeatPeriod);
    heartbeat();
  }
}

class FileDownload {
 public:
  FileDownload(RemoteRepository& remote, const RepositoryCache& cache, const Snapshot& snapshot,
               const std::string& name, const ProgressCallback& progress)
      : remote_(remote),
        cache_(cache),
        commit_(snapshot.commit),
        name_(name),
        entry_(snapshot.files.at(name)),
        meter_(progress, name, entry_.size) {}

  void run() {
    if (has_size(cache_.blob(entry_), entry_.size)) return;
    meter_.report(bytes_cached(cache_, entry_));
    const Heartbeat waiting = [&] { meter_.report_if_due(bytes_cached(cache_, entry_)); };
    const auto lock = wait_for_lock(cache_.lock_file(entry_), waiting);
    if (!has_size(cache_.blob(entry_), entry_.size)) {
      PartialBlob blob(cache_.blob(entry_), entry_, waiting);
      const bool inherited = blob.size() > 0;
      std::string found = complete(blob);
      // The fault may lie in the bytes that an earlier run left.
      if (found != entry_.checksum() && inherited) found = complete(blob);
      if (found != entry_.checksum()) {
        fail("{} arrived damaged and was discarded: its checksum is {}, not {}", name_, found,
             entry_.checksum());
      }
    }
    meter_.report(entry_.size);
  }

 private:
  // Returns the checksum of what arrived.
  std::string complete(PartialBlob& blob) {
    const Heartbeat heartbeat = [&] { meter_.report_if_due(blob.size()); };
    try {
      if (blob.size() < entry_.size) {
        retry(kTries, heartbeat, [&] { fetch_rest(blob, heartbeat); }, [&] { return blob.size(); });
      }
    } catch (const TransientError& error) {
      fail("the download of {} stopped at {} of {} bytes, and will resume from there next time: {}", name_,
           blob.size(), entry_.size, error.what());
    }
    return blob.finish();
  }

  void fetch_rest(PartialBlob& blob, const Heartbeat& heartbeat) {
    const auto start_over = [&](std::string_view problem) {
      blob.clear();
      return fmt::format("the server sent {} for {}, which has {} bytes", problem, name_, entry_.size);
    };
    const auto on_start = [&](const Response& response) {
      if (response.status == 200) {
        blob.clear();  // The whole file follows, whatever range was asked for.
      } else if (!response.content_range.starts_with(fmt::format("bytes {}-", blob.size())) ||
                 !response.content_range.ends_with(fmt::format("/{}", entry_.size))) {
        throw TransientError(start_over("the wrong range"));
      }
    };
    const auto on_bytes = [&](std::string_view bytes) {
      if (bytes.size() > entry_.size - blob.size()) throw RemoteError(start_over("too much"));
      blob.append(bytes);
    };
    const Request request{
        .first_byte = blob.size(), .on_start = on_start, .on_bytes = on_bytes, .heartbeat = heartbeat};
    if (!remote_.get_file(commit_, name_, request)) throw TransientError(start_over("no range"));
    if (blob.size() < entry_.size) throw TransientError("the server's reply ended early");
  }

  RemoteRepository& remote_;
  const RepositoryCache& cache_;
  const std::string& commit_;
  const std::string& name_;
  const FileEntry& entry_;
  ProgressMeter meter_;
};

}  // namespace

void download(RemoteRepository& remote, const RepositoryCache& cache, const Snapshot& snapshot,
              const std::vector<std::string>& names, const ProgressCallback& progress) {
  require_space(cache, snapshot, names);
  for (const std::string& name : names) {
    FileDownload(remote, cache, snapshot, name, progress).run();
    cache.link(snapshot, name);
  }
}

}  // namespace rushlight::hub
