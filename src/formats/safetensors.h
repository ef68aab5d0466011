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

// Where the header ends, which a file's first few bytes tell. 0 if they are not those of a safetensors file.
constexpr size_t kSafetensorsLeadBytes = 9;
std::uint64_t safetensors_data_start(std::string_view lead);

}  // namespace rushlight
