#include "hub/preview.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "formats/gguf.h"
#include "formats/safetensors.h"
#include "hub/files.h"
#include "hub/selection.h"

namespace rushlight::hub {
namespace {

namespace fs = std::filesystem;

constexpr int kTries = 3;
constexpr std::uint64_t kMaxBytes = 128 << 20;  // Of one file. The largest tokenizers have about 35 MB.
constexpr std::uint64_t kGgufStepBytes = 64 << 10;

// The first bytes of a file on the hub.
class FileStart {
 public:
  FileStart(RemoteRepository& remote, const Snapshot& snapshot, const std::string& name,
            const Heartbeat& heartbeat)
      : remote_(remote),
        commit_(snapshot.commit),
        name_(name),
        file_size_(snapshot.files.at(name).size),
        heartbeat_(heartbeat) {}

  std::string_view bytes() const { return bytes_; }
  bool is_whole() const { return bytes_.size() == file_size_; }

  // To `size` bytes, or to the end of the file.
  void extend(std::uint64_t size) {
    size = std::min(size, file_size_);
    if (size > kMaxBytes)
      fail("describing {} would take more than the limit of {} MiB", name_, kMaxBytes >> 20);
    try {
      retry(kTries, heartbeat_, [&] { fetch_until(size); });
    } catch (const TransientError& error) {
      fail("cannot read the start of {}: {}", name_, error.what());
    }
  }

 private:
  struct Enough {};  // Hangs up on a server that sends more than it was asked for.

  void fetch_until(std::uint64_t size) {
    if (bytes_.size() >= size) return;
    const auto on_start = [&](const Response& response) {
      if (response.status == 200) {
        bytes_.clear();  // The whole file follows, whatever range was asked for.
      } else if (!response.content_range.starts_with(fmt::format("bytes {}-", bytes_.size()))) {
        throw TransientError("the server sent the wrong range");
      }
    };
    const auto on_bytes = [&](std::string_view piece) {
      const size_t room = size - bytes_.size();
      bytes_ += piece.substr(0, room);
      if (piece.size() > room) throw Enough();
    };
    Request request{
        .first_byte = bytes_.size(), .on_start = on_start, .on_bytes = on_bytes, .heartbeat = heartbeat_};
    if (size < file_size_) request.last_byte = size - 1;
    try {
      if (!remote_.get_file(commit_, name_, request)) throw TransientError("the server refused the range");
    } catch (const Enough&) {
      return;
    }
    if (bytes_.size() < size) throw TransientError("the server's reply ended early");
  }

  RemoteRepository& remote_;
  const std::string& commit_;
  const std::string& name_;
  std::uint64_t file_size_;
  const Heartbeat& heartbeat_;
  std::string bytes_;
};

void fetch_stand_in(RemoteRepository& remote, const Snapshot& snapshot, const std::string& name,
                    bool is_shard, const Heartbeat& heartbeat) {
  const std::uint64_t size = snapshot.files.at(name).size;
  FileStart start(remote, snapshot, name, heartbeat);
  if (name.ends_with(".gguf")) {
    // Only parsing it tells where the header ends.
    while (!start.is_whole() && ends_inside_gguf_header(start.bytes()))
      start.extend(start.bytes().size() * 3 / 2 + kGgufStepBytes);
  } else if ((is_shard && !name.ends_with(".json")) || name.ends_with(".safetensors")) {
    start.extend(kSafetensorsLeadBytes);
    start.extend(safetensors_data_start(start.bytes()));
  } else {
    start.extend(size);
  }
  WritableFile(snapshot.folder / name).write_at(0, start.bytes());
  fs::resize_file(snapshot.folder / name, size);
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "rushlight-XXXXXX";
  if (!mkdtemp(name.data())) fail_with_errno("cannot make the temporary folder " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Preview preview_on_disk(const fs::path& path) {
  Preview preview{.path = path};
  std::error_code unlistable;
  const fs::path folder = fs::is_directory(path) ? path : fs::absolute(path).parent_path();
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unlistable))
    preview.neighbours.push_back(entry.path().filename());
  return preview;
}

Preview preview_in_snapshot(const fs::path& path, const Snapshot& snapshot) {
  Preview preview{.path = path};
  for (const auto& [name, entry] : snapshot.files) preview.neighbours.push_back(name);
  return preview;
}

Preview fetch_preview(RemoteRepository& remote, const Reference& reference, Snapshot snapshot,
                      const Heartbeat& heartbeat) {
  auto folder = std::make_unique<TemporaryFolder>();
  snapshot.folder = folder->path();
  for (const std::string& name : select_files(reference, Need::kModel, snapshot).missing_for_images)
    fetch_stand_in(remote, snapshot, name, false, heartbeat);
  // The second round is for the shards and modules that an index turns out to name.
  for (const bool shards : {false, true}) {
    for (const std::string& name : select_files(reference, Need::kModel, snapshot).missing)
      fetch_stand_in(remote, snapshot, name, shards, heartbeat);
  }
  Preview preview = preview_in_snapshot(select_files(reference, Need::kModel, snapshot).path, snapshot);
  preview.stand_in = std::move(folder);
  return preview;
}

}  // namespace rushlight::hub
