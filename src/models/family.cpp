#include "models/family.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "models/families/families.h"
#include "models/gguf_settings.h"

namespace rushlight {
namespace {

constexpr int kMaxLayers = 1024;

const std::vector<Family>& known_families() {
  using namespace families;
  static const std::vector<Family> kFamilies = {llama(), qwen2(), qwen3()};
  return kFamilies;
}

json::object settings_from_config(const json::object& config) {
  if (const json::value* quantization = find(config, "quantization_config")) {
    fail(
        "checkpoints quantized with {} are not supported; use a GGUF file, or the original model with "
        "quantize=q8",
        get_or<std::string>(as_object(*quantization, "quantization_config"), "quant_method", "MLX"));
  }
  return config;
}

}  // namespace

const Family& family_of(const Checkpoint& checkpoint) {
  const bool gguf = checkpoint.format == Format::kGguf;
  const auto name = get<std::string>(checkpoint.settings, gguf ? "general.architecture" : "model_type");
  std::set<std::string> known;
  for (const Family& family : known_families()) {
    for (const std::string& candidate : gguf ? std::vector{family.architecture} : family.model_types) {
      if (candidate.empty()) continue;
      if (candidate == name) return family;
      known.insert(candidate);
    }
  }
  fail("the architecture \"{}\" is not supported; these are: {}", name, fmt::join(known, ", "));
}

Settings read_settings(const Checkpoint& checkpoint, const Family& family) {
  json::object settings = checkpoint.format == Format::kGguf ? settings_from_gguf(checkpoint)
                                                             : settings_from_config(checkpoint.settings);
  for (const auto& [key, value] : family.defaults) settings.emplace(key, value);
  if (const int layers = Settings(settings).size("num_hidden_layers"); layers > kMaxLayers) {
    fail("the model has {} layers, and the limit is {}", layers, kMaxLayers);
  }
  if (family.adjust) family.adjust(settings, checkpoint.format);
  return Settings(std::move(settings));
}

}  // namespace rushlight
