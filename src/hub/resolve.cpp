#include "hub/resolve.h"

#include <optional>

#include "base/error.h"
#include "hub/cache.h"
#include "hub/download.h"
#include "hub/files.h"
#include "hub/names.h"
#include "hub/preview.h"
#include "hub/progress.h"
#include "hub/selection.h"

namespace rushlight {
namespace hub {
namespace {

namespace fs = std::filesystem;

constexpr int kListingTries = 3;
// How long a model that looks complete waits to hear whether it is.
constexpr Seconds kBriefTimeout{2};

class Resolver {
 public:
  Resolver(Reference reference, Need need, const HubOptions& options)
      : reference_(std::move(reference)),
        need_(need),
        revision_(options.revision.empty() ? "main" : options.revision),
        progress_(options.progress),
        cache_(reference_.repository),
        meter_(progress_) {
    require_contained(revision_, "the revision");
  }

  // The cached model if there is one; otherwise the newest.
  fs::path load() {
    const std::optional<std::string> commit = cache_.commit_of(revision_);
    if (!commit) return fetch_newest();
    if (const std::optional<Snapshot> listed = cache_.listed_snapshot(*commit)) {
      const std::optional<fs::path> path = path_if_complete(*listed);
      return path ? *path : fetch_newest();
    }
    const std::optional<fs::path> path = path_if_complete(cache_.snapshot_on_disk(*commit));
    if (!path) return fetch_newest();
    if (reference_.names_gguf() || is_offline() || !cache_.is_writable()) return *path;
    return complete_unlisted(*commit).value_or(*path);
  }

  fs::path pull() { return is_offline() ? load() : fetch_newest(); }

  Preview preview() {
    if (const std::optional<std::string> commit = cache_.commit_of(revision_)) {
      const std::optional<Snapshot> listed = cache_.listed_snapshot(*commit);
      const Snapshot cached = listed ? *listed : cache_.snapshot_on_disk(*commit);
      if (const std::optional<fs::path> path = path_if_complete(cached))
        return preview_in_snapshot(*path, cached);
    }
    require_online();
    RemoteRepository remote(reference_.repository, network_settings());
    return fetch_preview(remote, reference_, newest_snapshot(remote, Listings::kDiscard), heartbeat_);
  }

 private:
  enum class Listings { kSave, kDiscard };

  std::optional<fs::path> path_if_complete(const Snapshot& snapshot) {
    try {
      const Selection selection = select_files(reference_, need_, snapshot);
      if (selection.missing.empty()) return selection.path;
      shortfall_ = fmt::format("the cached copy of {} lacks {}", reference_.repository, selection.missing[0]);
    } catch (const Error& error) {
      shortfall_ = fmt::format("the cached copy of {}", error.what());  // A newer commit may do better.
    }
    return std::nullopt;
  }

  // Another tool left weights but no listing, so a file that changes the model's output, such as
  // generation_config.json, may be missing. The hub is asked once; nothing is returned if it cannot say.
  std::optional<fs::path> complete_unlisted(const std::string& commit) {
    NetworkSettings settings = network_settings();
    settings.listing_timeout = kBriefTimeout;
    RemoteRepository remote(reference_.repository, std::move(settings));
    Listing files;
    try {
      files = remote.listing(commit, heartbeat_);
    } catch (const RemoteError&) {
      return std::nullopt;
    }
    return fill(remote, cache_.save_listing(commit, std::move(files)));
  }

  void require_online() {
    if (!is_offline()) return;
    if (shortfall_.empty()) {
      shortfall_ = fmt::format("revision {} of {} is not in the cache at {}", revision_,
                               reference_.repository, cache_folder().string());
    }
    fail("HF_HUB_OFFLINE is set, and {}", shortfall_);
  }

  fs::path fetch_newest() {
    require_online();
    RemoteRepository remote(reference_.repository, network_settings());
    const Snapshot snapshot = newest_snapshot(remote, Listings::kSave);
    fs::path path = fill(remote, snapshot);
    if (cache_.commit_of(revision_) != snapshot.commit) {
      // The revision moves last, so that a failed update leaves the old model loadable, and takes the
      // repository's other unchanged models with it.
      for (const auto& [name, entry] : snapshot.files) {
        if (has_size(cache_.blob(entry), entry.size) && !snapshot.holds(name)) cache_.link(snapshot, name);
      }
      cache_.save_revision(revision_, snapshot.commit);
    }
    return path;
  }

  Snapshot newest_snapshot(RemoteRepository& remote, Listings listings) {
    std::optional<Snapshot> snapshot;
    try {
      retry(kListingTries, heartbeat_, [&] {
        const std::string commit =
            is_hash(revision_, kSha1Digits) ? revision_ : remote.commit_of(revision_, heartbeat_);
        snapshot = cache_.listed_snapshot(commit);
        if (snapshot) return;
        Listing files = remote.listing(commit, heartbeat_);
        snapshot = listings == Listings::kSave ? first_sight(commit, std::move(files))
                                               : Snapshot{.commit = commit, .files = std::move(files)};
      });
    } catch (const TransientError& error) {
      fail("cannot look up {}: {}{}{}", reference_.repository, error.what(), shortfall_.empty() ? "" : "; ",
           shortfall_);
    }
    return *std::move(snapshot);
  }

  // Saves a listing, unless the commit has nothing for us or needs nothing from a cache that is read-only.
  Snapshot first_sight(const std::string& commit, Listing files) {
    Snapshot snapshot = cache_.snapshot_on_disk(commit);
    snapshot.files = std::move(files);
    if (select_files(reference_, need_, snapshot).missing.empty() && !cache_.is_writable()) return snapshot;
    return cache_.save_listing(commit, std::move(snapshot.files));
  }

  fs::path fill(RemoteRepository& remote, const Snapshot& snapshot) {
    Selection selection = select_files(reference_, need_, snapshot);
    // These come first, so that a model whose download was interrupted never looks complete without them.
    if (!selection.missing_for_images.empty())
      download(remote, cache_, snapshot, selection.missing_for_images, progress_);
    // The second round is for the shards and modules that an index turns out to name.
    for (int round = 0; round < 2 && !selection.missing.empty(); ++round) {
      download(remote, cache_, snapshot, selection.missing, progress_);
      selection = select_files(reference_, need_, snapshot);
    }
    if (!selection.missing.empty()) fail("{} left the cache during the download", selection.missing[0]);
    return selection.path;
  }

  Reference reference_;
  Need need_;
  std::string revision_;
  const ProgressCallback& progress_;
  RepositoryCache cache_;
  ProgressMeter meter_;
  Heartbeat heartbeat_ = [this] { meter_.report_if_due(0); };
  std::string shortfall_;  // Why the cache was not enough.
};

fs::path as_it_is(const fs::path& path) { return path; }

template <class Result>
Result find_model(const std::string& text, Need need, const HubOptions& options,
                  Result (*on_disk)(const fs::path&), Result (Resolver::*on_hub)()) {
  if (text.find('\0') != text.npos) fail("the model reference has a NUL character in it");
  std::error_code error;
  if (fs::exists(text, error)) return on_disk(text);
  std::optional<Reference> reference = parse_reference(text);
  if (!reference && error) fail("cannot open {}: {}", text, error.message());
  if (!reference) {
    fail("'{}' does not exist; a model is a file, a folder, or a hub id such as org/name or org/name:Q4_K_M",
         text);
  }
  try {
    return with_file_errors([&] { return (Resolver(*reference, need, options).*on_hub)(); });
  } catch (const RemoteError& refusal) {
    // `models/typo` has the form of a hub id, but beside a folder called `models` it may be a path.
    if (reference->names_gguf() || !fs::is_directory(fs::path(text).parent_path(), error)) throw;
    fail("{} does not exist on disk; as a hub id: {}", text, refusal.what());
  }
}

}  // namespace
}  // namespace hub

std::filesystem::path resolve(const std::string& reference, Need need, const HubOptions& options) {
  return hub::find_model(reference, need, options, hub::as_it_is, &hub::Resolver::load);
}

hub::Preview preview(const std::string& reference, const HubOptions& options) {
  return hub::find_model(reference, Need::kModel, options, hub::preview_on_disk, &hub::Resolver::preview);
}

std::filesystem::path locate(const std::string& reference, const HubOptions& options) {
  return resolve(reference, Need::kModel, options);
}

std::filesystem::path pull(const std::string& reference, const HubOptions& options) {
  return hub::find_model(reference, Need::kModel, options, hub::as_it_is, &hub::Resolver::pull);
}

}  // namespace rushlight
