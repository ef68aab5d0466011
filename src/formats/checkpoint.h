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
};

// `path` is a GGUF file, any part of a split one, or a folder with config.json.
Checkpoint open_checkpoint(const std::filesystem::path& path);

}  // namespace rushlight
