#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/mapped_file.h"

namespace rushlight {

struct GgufTensor {
  std::string name;
  std::vector<std::int64_t> shape;  // Outermost dimension first, as in NumPy.
  std::uint32_t type = 0;           // The number that GGUF gives the type.
  std::uint64_t offset = 0;         // Bytes from the start of the file; not yet checked against its size.
};

// The header of one GGUF file.
struct GgufFile {
  std::shared_ptr<const MappedFile> file;
  json::object metadata;  // By GGUF's own keys. Strings hold the file's bytes, which need not be UTF-8.
  std::vector<GgufTensor> tensors;
};

GgufFile read_gguf(const std::filesystem::path& path);

// Whether more than these first bytes of a file are needed, to read its header or to refuse it.
bool ends_inside_gguf_header(std::string_view start);

// For `m-00002-of-00003.gguf`, the names of all three parts; for any other name, that name alone.
std::vector<std::string> gguf_part_names(const std::string& name);

}  // namespace rushlight
