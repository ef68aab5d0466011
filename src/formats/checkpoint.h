#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "base/json.h"
#include "formats/tensor.h"

namespace rushlight {

enum class Format { kSafetensors, kGguf };

// A model's settings and tensors under the names that its files give them, over all its shards.
struct Checkpoint {
  std::filesystem::path path;
  Format format = Format::kSafetensors;
  json::object settings;  // config.json, or a GGUF file's metadata.
  std::map<std::string, Tensor> tensors;
  // Tensors that no kernel reads, with the name of their type. They matter only if a model needs them.
  std::map<std::string, std::string> unreadable;

  std::uint64_t file_bytes = 0;
  std::map<std::string, std::uint64_t> stored_values;  // How many the files hold of each type, by its name.
  std::string refusal;                                 // Why tensors were left out by `survey_checkpoint`.
};

// `path` is a GGUF file, any part of a split one, or a folder with config.json.
Checkpoint open_checkpoint(const std::filesystem::path& path);
// The same, for describing a model: a weight type that is refused sets `refusal` instead of failing.
Checkpoint survey_checkpoint(const std::filesystem::path& path);

}  // namespace rushlight
