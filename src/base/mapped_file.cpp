#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/on_exit.h"

namespace rushlight {

MappedFile::MappedFile(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail_with_errno("cannot open " + path.string());
  const OnExit closer([&] { close(descriptor); });

  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_with_errno("cannot read " + path.string());
  if (!S_ISREG(status.st_mode)) fail("{} is not a regular file", path.string());
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return;
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) fail_with_errno("cannot map " + path.string());
  bytes_ = {static_cast<const std::byte*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::span<const std::byte> part) const {
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t into_page = static_cast<size_t>(part.data() - bytes_.data()) % page;
  madvise(const_cast<std::byte*>(part.data() - into_page), part.size() + into_page, MADV_DONTNEED);
}

std::string read_text_file(const std::filesystem::path& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const MappedFile file(path);
  return std::string(file.text().substr(file.text().starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
}

}  // namespace rushlight
