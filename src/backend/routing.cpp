#include "backend/routing.h"

#include <algorithm>
#include <cmath>

namespace rushlight {
namespace {

// Moves the `count` heaviest to the front, in order.
void rank(std::span<Choice> entries, size_t count) {
  std::ranges::partial_sort(
      entries, entries.begin() + static_cast<std::ptrdiff_t>(std::min(count, entries.size())),
      [](Choice a, Choice b) { return a.weight != b.weight ? a.weight > b.weight : a.expert < b.expert; });
}

void keep_best_groups(std::span<Choice> merits, const Routing& routing) {
  const size_t size = merits.size() / routing.groups;
  thread_local std::vector<Choice> groups;
  groups.clear();
  for (int group = 0; group < routing.groups; ++group) {
    const std::span<Choice> members = merits.subspan(group * size, size);
    rank(members, 2);
    groups.push_back({group, members[0].weight + (routing.sigmoid && size > 1 ? members[1].weight : 0)});
  }
  rank(groups, routing.chosen_groups);
  for (const Choice& loser : std::span(groups).subspan(routing.chosen_groups)) {
    for (Choice& member : merits.subspan(loser.expert * size, size)) member.weight = -INFINITY;
  }
}

}  // namespace

void route(std::span<const float> logits, const Routing& routing, Choice* choices) {
  thread_local std::vector<float> scores;
  thread_local std::vector<Choice> merits;
  scores.clear();
  merits.clear();
  const float peak = std::ranges::max(logits);
  float total = 0;
  for (const float logit : logits) {
    total += scores.emplace_back(routing.sigmoid ? 1 / (1 + std::exp(-logit)) : std::exp(logit - peak));
  }
  for (int expert = 0; float& score : scores) {
    if (!routing.sigmoid) score /= total;
    const float merit = score + (routing.selection_bias ? routing.selection_bias.get()[expert] : 0);
    merits.push_back(
        {expert++, std::isnan(merit) ? 0 : merit});  // A NaN has no order; its weight still spreads it.
  }
  if (routing.chosen_groups < routing.groups) keep_best_groups(merits, routing);
  rank(merits, routing.chosen);

  float chosen_total = 1e-20F;
  for (int place = 0; place < routing.chosen; ++place) chosen_total += scores[merits[place].expert];
  for (int place = 0; place < routing.chosen; ++place) {
    const int expert = merits[place].expert;
    const float share = routing.normalize ? scores[expert] / chosen_total : scores[expert];
    choices[place] = {
        expert, share * routing.scale * (routing.expert_scales ? routing.expert_scales.get()[expert] : 1)};
  }
}

}  // namespace rushlight
