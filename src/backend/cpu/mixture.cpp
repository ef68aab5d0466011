#include "backend/cpu/mixture.h"

#include <numeric>

#include "base/thread_pool.h"

namespace rushlight::cpu {
namespace {

Rows rows_in(std::vector<float>& buffer, int count, int width) {
  const size_t stride = padded_stride(width);
  buffer.resize(std::max(buffer.size(), count * stride));
  return {buffer.data(), count, width, stride};
}

}  // namespace

void Mixture::sort_by_expert(int experts, int chosen) {
  starts_.assign(experts + 1, 0);
  for (const Choice& choice : choices_) ++starts_[choice.expert];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  places_.resize(choices_.size());
  tokens_.resize(choices_.size());
  for (int index = static_cast<int>(choices_.size()) - 1; index >= 0; --index) {
    places_[index] = --starts_[choices_[index].expert];
    tokens_[places_[index]] = index / chosen;
  }
}

void Mixture::run(Products& products, Rows out, Rows in, Rows router_logits, const Experts& experts,
                  Write write) {
  const int chosen = experts.routing.chosen;
  choices_.resize(static_cast<size_t>(in.count) * chosen);
  parallel_for(threads_, in.count, [&](int token) {
    route({router_logits[token], static_cast<size_t>(router_logits.width)}, experts.routing,
          &choices_[token * chosen]);
  });
  sort_by_expert(router_logits.width, chosen);

  const Rows hidden = rows_in(hidden_, in.count * chosen, experts.up.outputs());
  const Rows results = rows_in(results_, in.count * chosen, out.width);
  const auto share = [&](Rows rows, int expert) {
    return rows.slice(starts_[expert], starts_[expert + 1] - starts_[expert]);
  };
  for (int expert = 0; expert < router_logits.width; ++expert) {
    products.add(share(hidden, expert), in, experts.up, &experts.gate, Write::kReplace, expert,
                 tokens_.data() + starts_[expert]);
  }
  products.run();
  for (int expert = 0; expert < router_logits.width; ++expert) {
    products.add(share(results, expert), share(hidden, expert), experts.down, nullptr, Write::kReplace,
                 expert);
  }
  products.run();

  parallel_for(threads_, in.count, [&](int token) {
    for (int index = token * chosen; index < (token + 1) * chosen; ++index) {
      kernels_.gate(out[token], results[places_[index]], nullptr, out.width, Activation::kNone,
                    choices_[index].weight, index == token * chosen ? write : Write::kAdd);
    }
  });
}

}  // namespace rushlight::cpu
