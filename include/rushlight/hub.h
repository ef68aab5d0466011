#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace rushlight {

struct DownloadProgress {
  std::string_view file;  // Empty, with no bytes, while the hub is being asked what to download.
  std::uint64_t bytes_done = 0;
  std::uint64_t bytes_total = 0;
};

// Called on the caller's thread, several times a second while a download runs or waits.
// An exception from it stops the download, which the next call resumes, and reaches the caller.
using ProgressCallback = std::function<void(const DownloadProgress&)>;

struct HubOptions {
  std::string revision;  // A branch, tag or commit. Empty: "main".
  ProgressCallback progress;
};

// Downloads a model or brings it up to date, and returns its GGUF file (the first part) or its folder.
// `reference` is a path, `org/name`, `org/name@file.gguf` or `org/name:Q4_K_M`.
std::filesystem::path pull(const std::string& reference, const HubOptions& options = {});

// The same, as loading does it: a model that is in the cache is used without asking the hub for a newer one.
std::filesystem::path locate(const std::string& reference, const HubOptions& options = {});

struct CachedModel {
  std::string reference;  // What to pass to load it.
  std::uint64_t bytes = 0;
  std::filesystem::path path;
};

// The models in the Hugging Face cache, sorted by reference.
std::vector<CachedModel> list_cached();

// Deletes a repository, or one GGUF model of it, from the cache. Returns the bytes freed.
std::uint64_t remove_cached(const std::string& reference);

}  // namespace rushlight
