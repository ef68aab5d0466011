#include "models/layers/loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/arithmetic.h"
#include "base/error.h"

namespace rushlight {

Activation Loader::activation(std::string_view setting) const {
  static const std::map<std::string, Activation> kActivations = {{"gelu", Activation::kGelu},
                                                                 {"gelu_new", Activation::kGeluTanh},
                                                                 {"gelu_pytorch_tanh", Activation::kGeluTanh},
                                                                 {"quick_gelu", Activation::kQuickGelu},
                                                                 {"relu", Activation::kRelu},
                                                                 {"silu", Activation::kSilu},
                                                                 {"swish", Activation::kSilu},
                                                                 {"tanh", Activation::kTanh}};
  const auto name = get<std::string>(settings.values(), setting);
  if (!kActivations.contains(name)) {
    fail("the activation \"{}\" is not supported; {} are", name,
         fmt::join(std::views::keys(kActivations), ", "));
  }
  return kActivations.at(name);
}

Norm Loader::norm(const std::string& role, int size) const {
  std::vector<float> factors = weights.values(role, size);
  if (family.norms_add_one && format == Format::kSafetensors) {
    for (float& factor : factors) factor += 1;
  }
  return {.width = size,
          .epsilon = epsilon(),
          .centered = family.centered_norms,
          .weight = backend.prepare_vector(factors),
          .bias = family.centered_norms && get_or(settings.values(), "norm_bias", true)
                      ? weights.vector(role, size, "bias")
                      : nullptr};
}

Linear Loader::output(const std::string& role, int columns) const {
  Linear linear = weights.linear(role, width(), columns);
  linear.scale = settings.number("residual_multiplier", 1);
  return linear;
}

size_t Loader::place_in_state(size_t bytes) {
  constexpr size_t kAlignment = 128;
  return std::exchange(cache.state_bytes, cache.state_bytes + round_up(bytes, kAlignment));
}

int Loader::share_rope(const Rope& rope) {
  if (rope.short_length > 0) cache.short_rope_length = rope.short_length;
  auto found = std::ranges::find(ropes, rope);
  if (found == ropes.end()) found = ropes.insert(found, rope);
  return static_cast<int>(found - ropes.begin());
}

void Loader::place_in_pages(Attention& attention) {
  if (attention.heads % attention.kv_heads != 0) {
    fail("{} attention heads cannot share {} key-value heads evenly", attention.heads, attention.kv_heads);
  }
  if (const int size = std::max(attention.key_size, attention.value_size); size > kMaxHeadSize) {
    fail("an attention head has {} values, and the limit is {}", size, kMaxHeadSize);
  }
  attention.causal = settings.flag("is_causal");
  const int window = keeps_keys ? attention.window : 0;
  auto group = std::ranges::find(cache.groups, window, &CacheShape::Group::window);
  if (group == cache.groups.end()) group = cache.groups.insert(group, {.window = window});
  attention.page_group = static_cast<int>(group - cache.groups.begin());
  attention.page_offset = keeps_keys ? group->page_bytes : 0;
  group->page_bytes = std::max(group->page_bytes, attention.page_offset + backend.page_bytes(attention));
}

}  // namespace rushlight
