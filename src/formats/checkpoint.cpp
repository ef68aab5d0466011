#include "formats/checkpoint.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/error.h"
#include "formats/gguf.h"
#include "formats/safetensors.h"
#include "formats/small_floats.h"

namespace rushlight {
namespace {

namespace fs = std::filesystem;

template <class Make>
void add_tensor(Checkpoint& checkpoint, const fs::path& file, const std::string& name, const Make& make) {
  about(fmt::format("{}: tensor {}", file.string(), name), [&] {
    if (!checkpoint.tensors.emplace(name, make()).second) fail("the model holds it twice");
  });
}

void add_gguf_tensors(Checkpoint& checkpoint, const fs::path& path, const GgufFile& gguf) {
  checkpoint.file_bytes += gguf.file->bytes().size();
  for (const GgufTensor& tensor : gguf.tensors) {
    const std::string type_name = gguf_type_name(tensor.type);
    if (const std::optional<WeightType> type = weight_type_from_gguf(tensor.type)) {
      add_tensor(checkpoint, path, tensor.name,
                 [&] { return Tensor::in_file(gguf.file, tensor.offset, *type, tensor.shape); });
    } else if (checkpoint.refusal.empty()) {
      checkpoint.refusal = fmt::format(
          "{}: tensor {}: weight type {} is not supported; use a Q4_K_M, Q8_0 or other K or IQ4 file of this "
          "model",
          path.string(), tensor.name, type_name);
    }
    checkpoint.stored_values[type_name] += about(path.string(), [&] { return checked_size(tensor.shape); });
  }
  gguf.file->release(gguf.file->bytes());
}

Checkpoint open_gguf(const fs::path& path) {
  if (path.extension() == ".safetensors") {
    fail("{} holds only weights; name the folder that holds it and config.json", path.string());
  }
  const std::vector<std::string> parts = gguf_part_names(path.filename());
  const auto part_path = [&](size_t index) {
    fs::path part = path.parent_path() / parts[index];
    if (!fs::exists(part)) fail("part {} of {} is missing: {}", index + 1, parts.size(), part.string());
    return part;
  };
  GgufFile first = read_gguf(part_path(0));
  if (const int count = get_or(first.metadata, "split.count", 1); std::cmp_greater(count, parts.size())) {
    fail("{} is one of {} parts, which must keep names like model-00001-of-{:05}.gguf", path.string(), count,
         count);
  }
  Checkpoint checkpoint{.path = path, .format = Format::kGguf, .settings = std::move(first.metadata)};
  add_gguf_tensors(checkpoint, part_path(0), first);
  for (size_t index = 1; index < parts.size(); ++index) {
    add_gguf_tensors(checkpoint, part_path(index), read_gguf(part_path(index)));
  }
  return checkpoint;
}

// With an index, only the files that it names.
std::set<fs::path> safetensors_files(const fs::path& folder) {
  const fs::path index_path = folder / "model.safetensors.index.json";
  if (!fs::exists(index_path)) {
    if (fs::exists(folder / "model.safetensors")) return {folder / "model.safetensors"};
    fail("{} has no model.safetensors or model.safetensors.index.json{}", folder.string(),
         fs::exists(folder / "pytorch_model.bin") ? "; pytorch_model.bin cannot be read, so save the model "
                                                    "again with transformers' save_pretrained()"
                                                  : "");
  }
  const json::object index = read_json_object(index_path);
  return about(index_path.string(), [&] {
    const json::object& weight_map = as_object(require(index, "weight_map"), "weight_map");
    std::set<fs::path> files;
    for (const auto& entry : weight_map) {
      const fs::path name = fs::path(get<std::string>(weight_map, entry.key())).lexically_normal();
      if (name.empty() || name.is_absolute() || *name.begin() == "..") {
        fail("it names \"{}\", which is outside the model's folder", name.string());
      }
      if (files.insert(folder / name).second && !fs::exists(folder / name)) {
        fail("it names {}, which is missing", name.string());
      }
    }
    return files;
  });
}

// Joins FP8 and MXFP4 codes to their scales. Codes that have none stay unreadable.
void add_scaled_tensors(Checkpoint& checkpoint, const std::map<std::string, ByteArray>& arrays) {
  std::vector<int> tile = {128, 128};
  if (const json::value* quantization = find(checkpoint.settings, "quantization_config")) {
    tile = get_or(as_object(*quantization, "quantization_config"), "weight_block_size", tile);
  }
  if (tile.size() != 2 || std::ranges::min(tile) < 1 || std::ranges::max(tile) > 1 << 24) {
    fail("weight_block_size must be two sizes");
  }
  for (const auto& entry : arrays) {
    const std::string& name = entry.first;
    const std::string stem = name.substr(0, name.rfind('_'));
    if (name.ends_with("_blocks") && arrays.contains(stem + "_scales")) {
      add_tensor(checkpoint, checkpoint.path, stem,
                 [&] { return from_float4(entry.second, arrays.at(stem + "_scales")); });
      checkpoint.unreadable.erase(name);
      checkpoint.unreadable.erase(stem + "_scales");
    }
    const auto type = checkpoint.unreadable.find(name);
    if (type == checkpoint.unreadable.end() || type->second != "F8_E4M3") continue;
    auto scales = checkpoint.tensors.extract(name + "_scale_inv");
    if (!scales) scales = checkpoint.tensors.extract(name + "_scale");
    if (!scales) continue;
    add_tensor(checkpoint, checkpoint.path, name,
               [&] { return from_float8(entry.second, scales.mapped(), tile[0], tile[1]); });
    checkpoint.unreadable.erase(type);
  }
}

// The scales of FP8 and MXFP4 weights belong to those types, as they do in GGUF's blocks.
void count_values(Checkpoint& checkpoint, const SafetensorsEntry& entry) {
  const auto is_bytes = [&](std::string_view end) { return entry.type == "U8" && entry.name.ends_with(end); };
  if (is_bytes("_scales") || entry.name.ends_with("_scale_inv") || entry.name.ends_with(".weight_scale")) {
    return;
  }
  if (is_bytes("_blocks")) {
    checkpoint.stored_values["MXFP4"] += 2 * entry.size;
  } else {
    checkpoint.stored_values[entry.type] +=
        std::accumulate(entry.shape.begin(), entry.shape.end(), std::uint64_t{1}, std::multiplies());
  }
}

Checkpoint open_folder(const fs::path& folder) {
  if (!fs::exists(folder / "config.json")) {
    fail("{} has no config.json; name a model's folder or a .gguf file", folder.string());
  }
  static const std::map<std::string, WeightType> kTypes = {
      {"F32", WeightType::kF32}, {"F16", WeightType::kF16}, {"BF16", WeightType::kBF16}};
  Checkpoint checkpoint{.path = folder, .settings = read_json_object(folder / "config.json")};
  std::map<std::string, ByteArray> arrays;
  for (const fs::path& path : safetensors_files(folder)) {
    const SafetensorsFile shard = read_safetensors(path);
    checkpoint.file_bytes += shard.file->bytes().size();
    for (const SafetensorsEntry& entry : shard.entries) {
      count_values(checkpoint, entry);
      if (!kTypes.contains(entry.type) || entry.size == 0) {
        checkpoint.unreadable.emplace(entry.name, entry.type);
        if ((entry.type == "U8" || entry.type == "F8_E4M3") && entry.size > 0 &&
            std::cmp_equal(checked_size(entry.shape), entry.size)) {
          arrays[entry.name] = {entry.shape, shard.file->bytes().subspan(entry.offset, entry.size),
                                shard.file};
        }
        continue;
      }
      add_tensor(checkpoint, path, entry.name, [&] {
        Tensor tensor = Tensor::in_file(shard.file, entry.offset, kTypes.at(entry.type), entry.shape);
        if (tensor.bytes.size() != entry.size) {
          fail("its shape needs {} bytes, but it has {}", tensor.bytes.size(), entry.size);
        }
        return tensor;
      });
    }
  }
  add_scaled_tensors(checkpoint, arrays);
  return checkpoint;
}

}  // namespace

Checkpoint open_checkpoint(const fs::path& path) {
  Checkpoint checkpoint = survey_checkpoint(path);
  if (!checkpoint.refusal.empty()) throw Error(checkpoint.refusal);
  return checkpoint;
}

Checkpoint survey_checkpoint(const fs::path& path) {
  return fs::is_directory(path) ? open_folder(path) : open_gguf(path);
}

}  // namespace rushlight
