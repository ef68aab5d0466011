#pragma once

#include <filesystem>
#include <fstream>
#include <span>

namespace rushlight::cli {

// A matrix of 32-bit floats in NumPy's format, written row by row. It takes its name only once it is whole.
class NpyFile {
 public:
  explicit NpyFile(std::filesystem::path path);
  NpyFile(const NpyFile&) = delete;
  NpyFile& operator=(const NpyFile&) = delete;
  ~NpyFile();

  // Rows come in order. Any that are passed over are zeros.
  void put(size_t row, std::span<const float> values);
  void finish(int columns);

 private:
  void check() const;

  std::filesystem::path path_;
  std::filesystem::path partial_;
  std::ofstream file_;
  size_t rows_ = 0;
};

}  // namespace rushlight::cli
