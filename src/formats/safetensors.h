#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/mapped_file.h"

namespace rushlight {

struct SafetensorsEntry {
  std::string name;
  std::string type;  // As the file spells it, such as "BF16".
  std::vector<std::int64_t> shape;
  std::uint64_t offset = 0;  // Bytes from the start of the file.
  std::uint64_t size = 0;
};

// The header of one safetensors file. Every entry lies within the file.
struct SafetensorsFile {
  std::shared_ptr<const MappedFile> file;
  std::vector<SafetensorsEntry> entries;
};

SafetensorsFile read_safetensors(const std::filesystem::path& path);

}  // namespace rushlight
