#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

// File operations that are safe beside other processes. Like std::filesystem, they throw filesystem_error.
namespace rushlight::hub {

[[noreturn]] void fail_with_file_error(const std::filesystem::filesystem_error& error);

// Runs `work`, and turns a filesystem_error into an Error that says what to do.
template <class Work>
auto with_file_errors(Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const std::filesystem::filesystem_error& error) {
    fail_with_file_error(error);
  }
}

// A file open for reading and writing. It and its folders are created if need be.
class WritableFile {
 public:
  explicit WritableFile(std::filesystem::path path);
  WritableFile(const WritableFile&) = delete;
  WritableFile& operator=(const WritableFile&) = delete;
  ~WritableFile();

  // Takes the exclusive flock(), if it is free, until this object dies.
  bool try_lock();
  bool was_deleted() const;

  size_t read_at(std::uint64_t offset, char* bytes, size_t size) const;
  void write_at(std::uint64_t offset, std::string_view bytes);
  void clear();
  // Flushes the contents first, so that after a crash `name` is whole or absent.
  void rename_to(const std::filesystem::path& name);

 private:
  [[noreturn]] void throw_errno() const;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

// A reader sees the old file or the new one, never a mixture or a gap. `scratch` is a folder on the same
// disk.
void replace_file(const std::filesystem::path& path, std::string_view contents,
                  const std::filesystem::path& scratch);
void replace_link(const std::filesystem::path& path, const std::filesystem::path& target,
                  const std::filesystem::path& scratch);

// Everything below `folder` but folders, without following links. Nothing if it does not exist.
std::vector<std::filesystem::path> files_below(const std::filesystem::path& folder);

}  // namespace rushlight::hub
