#include "npy_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <system_error>

namespace rushlight::cli {
namespace {

constexpr int kHeaderBytes = 128;  // A multiple of 64, with room for any shape.
constexpr int kLeadBytes = 10;     // The magic string, the version and the length of the rest.

}  // namespace

NpyFile::NpyFile(std::filesystem::path path)
    : path_(std::move(path)),
      partial_(fmt::format("{}.{}.partial", path_.string(), getpid())),
      file_(partial_, std::ios::binary) {
  check();
  file_.seekp(kHeaderBytes);
}

NpyFile::~NpyFile() {
  std::error_code ignored;
  remove(partial_, ignored);
}

void NpyFile::put(size_t row, std::span<const float> values) {
  const auto bytes = static_cast<std::streamsize>(values.size_bytes());
  if (row > rows_) file_.seekp(static_cast<std::streamoff>(row - rows_) * bytes, std::ios::cur);
  file_.write(reinterpret_cast<const char*>(values.data()), bytes);
  rows_ = row + 1;
  check();
}

void NpyFile::finish(int columns) {
  const std::string layout =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {})}}", rows_, columns);
  file_.seekp(0) << fmt::format("\x93NUMPY{:c}{:c}{:c}{:c}{:{}}\n", 1, 0, kHeaderBytes - kLeadBytes, 0,
                                layout, kHeaderBytes - kLeadBytes - 1);
  file_.close();
  check();
  rename(partial_, path_);
}

void NpyFile::check() const {
  if (!file_) throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
}

}  // namespace rushlight::cli
