#include "hub/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

namespace rushlight::hub {
namespace {

namespace fs = std::filesystem;

// Has `create` make a file under a temporary name, and moves it to `path`.
template <class Create>
void replace(const fs::path& path, const fs::path& scratch, Create create) {
  std::random_device random;
  const fs::path temporary = scratch / fmt::format(".{:08x}{:08x}.tmp", random(), random());
  fs::create_directories(path.parent_path());
  try {
    create(temporary);
  } catch (const fs::filesystem_error&) {
    std::error_code ignored;
    fs::remove(temporary, ignored);
    throw;
  }
}

}  // namespace

void fail_with_file_error(const fs::filesystem_error& error) {
  std::string_view advice;
  switch (error.code().value()) {
    case EACCES:
    case EPERM:
    case EROFS:
    case ENOTDIR:
      advice = "; set HF_HUB_CACHE to a folder that this user can write to";
      break;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      advice = "; free some space and try again, or set HF_HUB_CACHE to a folder on a larger disk";
      break;
    default:
      break;
  }
  fail("cannot use {}: {}{}", error.path1().string(), error.code().message(), advice);
}

WritableFile::WritableFile(fs::path path) : path_(std::move(path)) {
  fs::create_directories(path_.parent_path());
  descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (descriptor_ < 0) throw_errno();
}

WritableFile::~WritableFile() {
  flock(descriptor_, LOCK_UN);  // Closing would leave the lock with any child forked meanwhile.
  close(descriptor_);
}

bool WritableFile::try_lock() {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throw_errno();
  return false;
}

bool WritableFile::was_deleted() const {
  struct stat status{};
  return fstat(descriptor_, &status) == 0 && status.st_nlink == 0;
}

size_t WritableFile::read_at(std::uint64_t offset, char* bytes, size_t size) const {
  const ssize_t count = pread(descriptor_, bytes, size, offset);
  if (count < 0) throw_errno();
  return count;
}

void WritableFile::write_at(std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0) throw_errno();
    bytes.remove_prefix(count);
    offset += count;
  }
}

void WritableFile::clear() {
  if (ftruncate(descriptor_, 0) != 0) throw_errno();
}

void WritableFile::rename_to(const fs::path& name) {
  if (fsync(descriptor_) != 0) throw_errno();
  fs::rename(path_, name);
}

void WritableFile::throw_errno() const {
  const std::error_code code(errno, std::generic_category());
  throw fs::filesystem_error("file operation", path_, code);
}

void replace_file(const fs::path& path, std::string_view contents, const fs::path& scratch) {
  replace(path, scratch, [&](const fs::path& temporary) {
    WritableFile file(temporary);
    file.write_at(0, contents);
    file.rename_to(path);
  });
}

void replace_link(const fs::path& path, const fs::path& target, const fs::path& scratch) {
  replace(path, scratch, [&](const fs::path& temporary) {
    fs::create_symlink(target.lexically_relative(path.parent_path()), temporary);
    fs::rename(temporary, path);
  });
}

std::vector<fs::path> files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  if (!fs::is_directory(folder)) return files;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    if (!fs::is_directory(entry.symlink_status())) files.push_back(entry.path());
  }
  return files;
}

}  // namespace rushlight::hub
