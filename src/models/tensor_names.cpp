#include "models/tensor_names.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "formats/tensor_views.h"

namespace rushlight {
namespace {

constexpr const char* kRoots[] = {
    "model.", "language_model.model.", "model.language_model.", "model.text_model.", "transformer.", ""};

// Tensors that the settings determine, or that only other engines' arithmetic needs.
constexpr std::string_view kRedundant[] = {".inv_freq", ".attn.bias", ".attn.masked_bias", ".input_scale",
                                           ".k_scale",  ".v_scale",   ".position_ids"};

std::string with_number(std::string name, char mark, int number) {
  if (const size_t at = name.find(mark); at != std::string::npos) name.replace(at, 1, std::to_string(number));
  return name;
}

std::vector<std::int64_t> without_ones(std::vector<std::int64_t> shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

TensorNames::TensorNames(const Checkpoint& checkpoint, const Family& family)
    : checkpoint_(checkpoint), family_(family) {
  root_ = family.root;
  if (find("token_embd", "weight")) return;
  for (const char* root : kRoots) {
    root_ = root;
    if (find("token_embd", "weight")) return;
  }
  root_ = family.root.empty() ? kRoots[0] : family.root;
}

// A weight is "name.weight" or a bare parameter, and a bias is "name.bias" or "name_bias".
// The first BERT files call a norm's two "gamma" and "beta".
std::vector<std::string> TensorNames::candidates(const std::string& role, std::string_view suffix) const {
  std::vector<std::string> stems;
  if (checkpoint_.format == Format::kGguf) {
    stems = {(layer_ ? "blk.#." : "") +
             (family_.gguf_roles.contains(role) ? family_.gguf_roles.at(role) : role)};
  } else if (family_.tensors.contains(role)) {
    for (const std::string& name : family_.tensors.at(role)) {
      stems.push_back(name[0] == '/' ? name.substr(1) : root_ + name);
    }
  }
  std::vector<std::string> names;
  for (const std::string& pattern : stems) {
    const std::string stem = with_number(pattern, '#', layer_.value_or(0));
    names.push_back(fmt::format("{}.{}", stem, suffix));
    names.push_back(suffix == "weight" ? stem : fmt::format("{}_{}", stem, suffix));
    if (stem.ends_with("LayerNorm")) names.push_back(stem + (suffix == "weight" ? ".gamma" : ".beta"));
  }
  return names;
}

bool TensorNames::exists(const std::string& name) const {
  return checkpoint_.tensors.contains(name) || checkpoint_.unreadable.contains(name);
}

std::optional<std::string> TensorNames::find(const std::string& role, std::string_view suffix) const {
  for (const std::string& name : candidates(role, suffix)) {
    if (exists(with_number(name, '*', 0))) return name;
  }
  return std::nullopt;
}

std::string TensorNames::require(const std::string& role, std::string_view suffix) const {
  if (std::optional<std::string> name = find(role, suffix)) return *name;
  const std::vector<std::string> expected = candidates(role, suffix);
  fail("tensor {} is missing", expected.empty() ? role : expected[0]);
}

bool TensorNames::quantized(const std::string& name) const {
  const auto found = checkpoint_.tensors.find(name);
  return found != checkpoint_.tensors.end() && layout_of(found->second.type).quantized();
}

int TensorNames::rows(const std::string& name) const {
  const auto found = checkpoint_.tensors.find(name);
  return found == checkpoint_.tensors.end() ? 0 : found->second.rows();
}

Tensor TensorNames::take(const std::string& name, const std::vector<std::int64_t>& shape) {
  if (name.find('*') != std::string::npos) {
    std::vector<Tensor> experts;
    experts.reserve(shape[0]);
    for (int expert = 0; expert < shape[0]; ++expert) {
      experts.push_back(take(with_number(name, '*', expert), {shape.begin() + 1, shape.end()}));
    }
    return in_slices(stacked(std::move(experts)), static_cast<int>(shape[0]));
  }
  if (const auto odd = checkpoint_.unreadable.find(name); odd != checkpoint_.unreadable.end()) {
    fail("tensor {} has the type {}, which is not supported", name, odd->second);
  }
  const auto found = checkpoint_.tensors.find(name);
  if (found == checkpoint_.tensors.end()) fail("tensor {} is missing", name);
  Tensor tensor = found->second;
  if (without_ones(tensor.shape) != without_ones(shape)) {
    fail("tensor {} has the shape {}, but the model's settings imply {}", name, tensor.shape, shape);
  }
  if (tensor.columns() != shape.back() && (tensor.recipe || layout_of(tensor.type).quantized())) {
    fail("tensor {} is quantized along another dimension than the model needs", name);
  }
  tensor.shape = shape;
  taken_.insert(name);
  unreleased_.push_back(&found->second);
  return tensor;
}

void TensorNames::release_taken() {
  for (const Tensor* tensor : std::exchange(unreleased_, {})) tensor->release();
}

void TensorNames::skip(const std::string& role) {
  if (const auto name = find(role, "weight")) taken_.insert(*name);
}

void TensorNames::skip_all(std::string_view start) {
  for (const auto& [name, tensor] : checkpoint_.tensors) {
    if (name.starts_with(start) || name.starts_with(root_ + std::string(start))) taken_.insert(name);
  }
}

void TensorNames::require_all_taken(int layers, int draft_layers) const {
  const bool gguf = checkpoint_.format == Format::kGguf;
  const bool multimodal = !gguf && (checkpoint_.settings.contains("text_config") ||
                                    checkpoint_.settings.contains("vision_config"));
  std::vector<std::string> unused = {
      "mtp.", "rope_f"};  // Heads that draft tokens, and what the settings already hold.
  for (int layer = layers; layer < layers + std::min(draft_layers, layers); ++layer) {
    unused.push_back(fmt::format("{}.{}.", gguf ? "blk" : root_ + "layers", layer));
  }
  const auto check = [&](const std::string& name) {
    if (taken_.contains(name) || (multimodal && !name.starts_with(root_))) return;
    if (std::ranges::any_of(unused, [&](const std::string& start) { return name.starts_with(start); })) {
      return;
    }
    if (std::ranges::any_of(kRedundant, [&](std::string_view end) { return name.ends_with(end); })) return;
    fail("tensor {} has no place in this architecture", name);
  };
  for (const auto& [name, tensor] : checkpoint_.tensors) check(name);
  for (const auto& [name, type] : checkpoint_.unreadable) check(name);
}

}  // namespace rushlight
