#include "models/layers/loader.h"

#include <algorithm>

#include "base/error.h"

namespace rushlight {

Activation Loader::activation() const {
  const auto name = get<std::string>(settings.values(), "hidden_act");
  if (name == "silu" || name == "swish") return Activation::kSilu;
  if (name == "gelu_pytorch_tanh" || name == "gelu_new") return Activation::kGeluTanh;
  fail("the activation \"{}\" is not supported; silu, gelu_new and gelu_pytorch_tanh are", name);
}

int Loader::share_rope(const Rope& rope) {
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
  auto group = std::ranges::find(cache.groups, attention.window, &CacheShape::Group::window);
  if (group == cache.groups.end()) group = cache.groups.insert(group, {.window = attention.window});
  attention.page_group = static_cast<int>(group - cache.groups.begin());
  attention.page_offset = group->page_bytes;
  group->page_bytes += backend.page_bytes(attention);
}

}  // namespace rushlight
