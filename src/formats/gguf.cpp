#include "formats/gguf.h"

#include <boost/json/monotonic_resource.hpp>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "base/error.h"

namespace rushlight {
namespace {

constexpr int kMaxArrayDepth = 4;
constexpr std::uint32_t kMaxDimensions = 4;
constexpr std::uint64_t kMaxValues = 1 << 24;  // In all arrays; the largest vocabularies have 1.3 million.

enum class ValueType : std::uint32_t {
  kU8,
  kI8,
  kU16,
  kI16,
  kU32,
  kI32,
  kF32,
  kBool,
  kString,
  kArray,
  kU64,
  kI64,
  kF64
};

class HeaderReader {
 public:
  HeaderReader(std::string_view bytes, json::storage_ptr storage)
      : bytes_(bytes), storage_(std::move(storage)) {}

  size_t offset() const { return offset_; }
  bool starts_with(std::string_view magic) const { return bytes_.starts_with(magic); }
  bool ran_out() const { return ran_out_; }

  std::string_view take(std::uint64_t size) {
    ran_out_ = size > bytes_.size() - offset_;
    if (ran_out_) fail("the file is cut off: it ends inside its header");
    offset_ += size;
    return bytes_.substr(offset_ - size, size);
  }

  template <class T>
  T number() {
    T value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::string_view string() { return take(number<std::uint64_t>()); }

  std::uint64_t count() {
    const auto count = number<std::uint64_t>();
    if (count > kMaxValues - values_) fail("the header lists more than {} values", kMaxValues);
    values_ += count;
    return count;
  }

  json::value value(ValueType type, int depth = 0) {
    switch (type) {
      case ValueType::kU8:
        return json::value(number<std::uint8_t>(), storage_);
      case ValueType::kI8:
        return json::value(number<std::int8_t>(), storage_);
      case ValueType::kU16:
        return json::value(number<std::uint16_t>(), storage_);
      case ValueType::kI16:
        return json::value(number<std::int16_t>(), storage_);
      case ValueType::kU32:
        return json::value(std::int64_t{number<std::uint32_t>()}, storage_);
      case ValueType::kI32:
        return json::value(number<std::int32_t>(), storage_);
      case ValueType::kU64:
        return json::value(number<std::uint64_t>(), storage_);
      case ValueType::kI64:
        return json::value(number<std::int64_t>(), storage_);
      case ValueType::kF32:
        return json::value(number<float>(), storage_);
      case ValueType::kF64:
        return json::value(number<double>(), storage_);
      case ValueType::kBool:
        return json::value(number<std::uint8_t>() != 0, storage_);
      case ValueType::kString:
        return json::value(string(), storage_);
      case ValueType::kArray:
        return array(depth + 1);
    }
    fail("the header holds a value of unknown type {}", static_cast<std::uint32_t>(type));
  }

 private:
  json::value array(int depth) {
    if (depth > kMaxArrayDepth) fail("the header nests arrays more than {} deep", kMaxArrayDepth);
    const auto type = number<ValueType>();
    const std::uint64_t size = count();
    json::array elements(storage_);
    elements.reserve(std::min<std::uint64_t>(size, bytes_.size() - offset_));
    for (std::uint64_t index = 0; index < size; ++index) elements.push_back(value(type, depth));
    return elements;
  }

  std::string_view bytes_;
  json::storage_ptr storage_;
  size_t offset_ = 0;
  bool ran_out_ = false;
  std::uint64_t values_ = 0;
};

GgufTensor read_tensor(HeaderReader& reader) {
  GgufTensor tensor{.name = std::string(reader.string())};
  const auto dimensions = reader.number<std::uint32_t>();
  if (dimensions > kMaxDimensions) fail("tensor {} has {} dimensions", tensor.name, dimensions);
  for (std::uint32_t axis = 0; axis < dimensions; ++axis) {
    tensor.shape.insert(tensor.shape.begin(), reader.number<std::int64_t>());
  }
  tensor.type = reader.number<std::uint32_t>();
  tensor.offset = reader.number<std::uint64_t>();
  return tensor;
}

void read_header(HeaderReader& reader, GgufFile& gguf) {
  if (!reader.starts_with("GGUF")) fail("not a GGUF file: it does not begin with \"GGUF\"");
  reader.take(4);
  const auto version = reader.number<std::uint32_t>();
  if (version != 2 && version != 3) {
    fail("GGUF version {} is not supported; little-endian 2 and 3 are", version);
  }

  const std::uint64_t tensor_count = reader.count();
  for (std::uint64_t left = reader.count(); left > 0; --left) {
    const std::string_view key = reader.string();
    gguf.metadata[key] = reader.value(reader.number<ValueType>());
  }
  while (gguf.tensors.size() < tensor_count) gguf.tensors.push_back(read_tensor(reader));

  const int alignment = get_or(gguf.metadata, "general.alignment", 32);
  if (alignment <= 0) fail("general.alignment must be positive, not {}", alignment);
  const std::uint64_t data_start = (reader.offset() + alignment - 1) / alignment * alignment;
  for (GgufTensor& tensor : gguf.tensors) {
    if (__builtin_add_overflow(tensor.offset, data_start, &tensor.offset)) {
      fail("tensor {} has an impossible offset", tensor.name);
    }
  }
}

}  // namespace

GgufFile read_gguf(const std::filesystem::path& path) {
  GgufFile gguf{.file = std::make_shared<MappedFile>(path),
                .metadata = json::object(json::make_shared_resource<json::monotonic_resource>())};
  HeaderReader reader(gguf.file->text(), gguf.metadata.storage());
  about(path.string(), [&] { read_header(reader, gguf); });
  return gguf;
}

bool ends_inside_gguf_header(std::string_view start) {
  GgufFile gguf{.metadata = json::object(json::make_shared_resource<json::monotonic_resource>())};
  HeaderReader reader(start, gguf.metadata.storage());
  try {
    read_header(reader, gguf);
    return false;
  } catch (const Error&) {
    return start.empty() || reader.ran_out();
  }
}

std::vector<std::string> gguf_part_names(const std::string& name) {
  constexpr size_t kSuffixSize = std::string_view("-00001-of-00003.gguf").size();
  if (name.size() < kSuffixSize) return {name};
  const std::string stem = name.substr(0, name.size() - kSuffixSize);
  unsigned part = 0;
  unsigned parts = 0;
  const auto part_name = [&](unsigned index) {
    return fmt::format("{}-{:05}-of-{:05}.gguf", stem, index, parts);
  };
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the name is written again and compared.
  if (std::sscanf(&name[stem.size()], "-%5u-of-%5u", &part, &parts) != 2) return {name};
  if (part == 0 || part > parts || part_name(part) != name) return {name};
  std::vector<std::string> names;
  for (unsigned index = 1; index <= parts; ++index) names.push_back(part_name(index));
  return names;
}

}  // namespace rushlight
