#include "models/weights.h"

#include <fmt/ranges.h>

#include "base/error.h"

namespace rushlight {

Weights::Weights(const Checkpoint& checkpoint, const Family& family, Backend& backend, Quantize quantize)
    : checkpoint_(checkpoint), family_(family), backend_(backend), quantize_(quantize) {}

std::string Weights::name_of(const std::string& role, std::string_view suffix) const {
  std::string name = layer_ ? "blk.#." + role : role;
  if (checkpoint_.format == Format::kSafetensors) {
    if (const auto known = family_.tensors.find(role); known != family_.tensors.end()) name = known->second;
  }
  if (const size_t mark = name.find('#'); mark != std::string::npos)
    name.replace(mark, 1, std::to_string(layer_.value_or(0)));
  return fmt::format("{}.{}", name, suffix);
}

bool Weights::has(const std::string& role, std::string_view suffix) const {
  const std::string name = name_of(role, suffix);
  return checkpoint_.tensors.contains(name) || checkpoint_.unreadable.contains(name);
}

Tensor Weights::take(const std::string& role, const std::vector<std::int64_t>& shape,
                     std::string_view suffix) {
  const std::string name = name_of(role, suffix);
  if (const auto odd = checkpoint_.unreadable.find(name); odd != checkpoint_.unreadable.end()) {
    fail("tensor {} has the type {}, which is not supported", name, odd->second);
  }
  const auto found = checkpoint_.tensors.find(name);
  if (found == checkpoint_.tensors.end()) fail("tensor {} is missing", name);
  if (found->second.shape != shape) {
    fail("tensor {} has the shape {}, but the model's settings imply {}", name, found->second.shape, shape);
  }
  taken_.insert(name);
  return found->second;
}

std::shared_ptr<const Matrix> Weights::matrix(const Tensor& tensor, bool multiplied) {
  const bool quantize = quantize_ == Quantize::kQ8 && multiplied && !layout_of(tensor.type).quantized() &&
                        tensor.columns() % layout_of(WeightType::kQ8_0).values == 0;
  auto prepared = backend_.prepare(tensor, {.multiplied = multiplied, .quantize = quantize});
  resident_bytes_ += prepared->resident_bytes;
  if (multiplied) multiplied_weights_ += static_cast<size_t>(prepared->rows) * prepared->columns;
  return prepared;
}

Linear Weights::linear(const std::vector<Part>& parts, int columns) {
  Linear linear;
  std::vector<float> bias;
  for (const auto& [role, rows] : parts) {
    if (has(role, "bias")) {
      const std::vector<float> values = take(role, {rows}, "bias").to_floats();
      bias.resize(linear.outputs());
      bias.insert(bias.end(), values.begin(), values.end());
    }
    linear.parts.push_back(matrix(take(role, {rows, columns})));
  }
  if (!bias.empty()) {
    bias.resize(linear.outputs());
    linear.bias = backend_.prepare_vector(bias);
  }
  return linear;
}

Norm Weights::norm(const std::string& role, int width, const Settings& settings) {
  return {.width = width,
          .epsilon = settings.number("rms_norm_eps"),
          .weight = backend_.prepare_vector(take(role, {width}).to_floats())};
}

void Weights::skip(const std::string& role) { taken_.insert(name_of(role, "weight")); }

void Weights::require_all_taken() const {
  const auto check = [&](const std::string& name) {
    // Older checkpoints saved the rope's frequencies, which the settings determine.
    if (taken_.contains(name) || name.ends_with("rotary_emb.inv_freq")) return;
    fail("tensor {} has no place in this architecture", name);
  };
  for (const auto& [name, tensor] : checkpoint_.tensors) check(name);
  for (const auto& [name, type] : checkpoint_.unreadable) check(name);
}

}  // namespace rushlight
