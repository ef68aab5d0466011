#include "formats/safetensors.h"

#include <cstring>

#include "base/error.h"
#include "base/json.h"

namespace rushlight {
namespace {

constexpr size_t kSizeBytes = sizeof(std::uint64_t);
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.

std::vector<SafetensorsEntry> read_header(std::string_view bytes) {
  const std::uint64_t data_start = safetensors_data_start(bytes);
  if (data_start == 0) fail("not a safetensors file: it does not begin with a JSON header");
  if (data_start > bytes.size()) fail("the file is cut off: it ends inside its header");

  std::vector<SafetensorsEntry> entries;
  for (const auto& [name, value] :
       parse_json_object(bytes.substr(kSizeBytes, data_start - kSizeBytes), "the header")) {
    if (name == "__metadata__") continue;
    const json::object& fields = as_object(value, name);
    const auto offsets = get<std::vector<std::int64_t>>(fields, "data_offsets");
    if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0]) {
      fail("tensor {} has impossible offsets", std::string_view(name));
    }
    if (data_start + offsets[1] > bytes.size()) {
      fail("the file is cut off: it has {} bytes, and tensor {} ends at byte {}", bytes.size(),
           std::string_view(name), data_start + offsets[1]);
    }
    entries.push_back({.name = name,
                       .type = get<std::string>(fields, "dtype"),
                       .shape = get<std::vector<std::int64_t>>(fields, "shape"),
                       .offset = data_start + offsets[0],
                       .size = static_cast<std::uint64_t>(offsets[1] - offsets[0])});
  }
  return entries;
}

}  // namespace

std::uint64_t safetensors_data_start(std::string_view lead) {
  if (lead.size() < kSafetensorsLeadBytes || lead[kSizeBytes] != '{') return 0;
  std::uint64_t header_size = 0;
  std::memcpy(&header_size, lead.data(), kSizeBytes);
  return header_size == 0 || header_size > kMaxHeaderBytes ? 0 : kSizeBytes + header_size;
}

SafetensorsFile read_safetensors(const std::filesystem::path& path) {
  auto file = std::make_shared<const MappedFile>(path);
  return {file, about(path.string(), [&] { return read_header(file->text()); })};
}

}  // namespace rushlight
