#include "models/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"

namespace rushlight {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

// The rope's own settings over the model's, which is where older files keep the base.
Settings rope_settings(const Settings& settings) {
  json::object merged = settings.values();
  merged.erase("type");
  for (const char* key : {"rope_parameters", "rope_scaling"}) {
    if (!settings.has(key)) continue;
    for (const auto& [name, value] : as_object(require(settings.values(), key), key)) {
      if (!value.is_null()) merged[name] = value;
    }
  }
  merged.emplace("rope_type", get_or<std::string>(merged, "type", "default"));
  merged.emplace("original_max_position_embeddings", settings.size("max_position_embeddings"));
  return Settings(std::move(merged));
}

// Slows each frequency by `factor`, to the degree (from 0 to 1) that `share(pair)` gives.
template <class Share>
void slow_down(Rope& rope, double factor, const Share& share) {
  for (int pair = 0; float& frequency : rope.frequencies) {
    const double slowed = std::clamp(share(pair++), 0.0, 1.0);
    frequency = static_cast<float>(frequency * (1 - slowed + slowed / factor));
  }
}

// Waves that turn often within the original context are kept, and those that hardly turn are slowed.
void scale_as_llama3(Rope& rope, const Settings& settings) {
  const double low = settings.number("low_freq_factor");
  const double high = settings.number("high_freq_factor");
  slow_down(rope, settings.number("factor"), [&](int pair) {
    const double turns =
        settings.size("original_max_position_embeddings") * double{rope.frequencies[pair]} / kTurn;
    return high > low ? (high - turns) / (high - low) : turns < low;
  });
}

// The same idea with a ramp over the pairs' indexes, and sharper attention to make up for it.
void scale_as_yarn(Rope& rope, const Settings& settings) {
  const double original = settings.size("original_max_position_embeddings");
  const double factor = settings.number("factor", settings.size("max_position_embeddings") / original);
  const auto pair_that_turns = [&](double turns) {
    return rope.size() * std::log(original / (turns * kTurn)) / (2 * std::log(settings.number("rope_theta")));
  };
  double low = pair_that_turns(settings.number("beta_fast", 32));
  double high = pair_that_turns(settings.number("beta_slow", 1));
  if (get_or(settings.values(), "truncate", true)) {
    std::tie(low, high) = std::pair(std::floor(low), std::ceil(high));
  }
  low = std::max(low, 0.0);
  high = std::min(high, rope.size() - 1.0);
  slow_down(rope, factor, [&](int pair) { return (pair - low) / (high == low ? 0.001 : high - low); });

  const auto gain = [&](double weight) { return 1 + 0.1 * weight * std::log(std::max(factor, 1.0)); };
  const double own = settings.number("mscale", 0);
  const double all = settings.number("mscale_all_dim", 0);
  rope.magnitude =
      settings.number("attention_factor", own != 0 && all != 0 ? gain(own) / gain(all) : gain(1));
  rope.score_gain = static_cast<float>(gain(all) * gain(all));
}

std::vector<float> divided(std::vector<float> frequencies, const Settings& settings, std::string_view key) {
  const auto divisors = get<std::vector<float>>(settings.values(), key);
  if (divisors.size() != frequencies.size()) {
    fail("the rope has {} frequencies, but {} factors", frequencies.size(), divisors.size());
  }
  std::ranges::transform(frequencies, divisors, frequencies.begin(), std::divides());
  return frequencies;
}

void scale_as_longrope(Rope& rope, const Settings& settings) {
  rope.short_length = settings.size("original_max_position_embeddings");
  rope.long_frequencies = divided(rope.frequencies, settings, "long_factor");
  rope.frequencies = divided(rope.frequencies, settings, "short_factor");
  const double factor =
      settings.number("factor", 1.0 * settings.size("max_position_embeddings") / rope.short_length);
  rope.magnitude = settings.number(
      "attention_factor", std::sqrt(1 + std::log(std::max(factor, 1.0)) / std::log(rope.short_length)));
}

// For patches: the first half of the pairs turn with the line, and the second with the column.
void split_between_axes(Rope& rope) {
  const size_t half = rope.frequencies.size() / 2;
  if (rope.size() % 4 != 0) fail("a rope over {} values cannot be split between two axes", rope.size());
  const std::vector<float> all = rope.frequencies;
  for (size_t pair = 0; pair < all.size(); ++pair) {
    rope.frequencies[pair] = all[pair % half * 2];
    rope.axes.push_back(pair < half ? 1 : 2);
  }
}

// For a decoder that sees images as grids: how many pairs each axis has, in runs or by turns.
void deal_to_axes(Rope& rope, const Settings& settings) {
  const auto counts = get<std::vector<int>>(settings.values(), "mrope_section");
  if (counts.size() < 3) fail("mrope_section must be three numbers");
  const bool by_turns = settings.flag("mrope_interleaved");
  for (int pair = 0; pair < rope.size() / 2; ++pair) {
    const int in_runs = pair < counts[0] ? 0 : pair < std::int64_t{counts[0]} + counts[1] ? 1 : 2;
    rope.axes.push_back(!by_turns ? in_runs : pair / 3 < counts[pair % 3] ? pair % 3 : 0);
  }
}

}  // namespace

void Rope::angles(const Place& place, bool long_sequence, float* out) const {
  const std::vector<float>& used = long_sequence && short_length > 0 ? long_frequencies : frequencies;
  for (size_t pair = 0; pair < frequencies.size(); ++pair) {
    const float angle = static_cast<float>(place[axes.empty() ? 0 : axes[pair]]) * used[pair];
    out[pair] = std::cos(angle) * magnitude;
    out[frequencies.size() + pair] = std::sin(angle) * magnitude;
  }
}

Rope read_rope(const Settings& model_settings, int head_size) {
  if (!get_or(model_settings.values(), "use_rope", true)) return {};
  const Settings settings = rope_settings(model_settings);
  if (settings.number("llama_4_scaling_beta", 0) != 0) {
    fail("the setting llama_4_scaling_beta is not supported");
  }
  const auto type = get<std::string>(settings.values(), "rope_type");
  const auto part = static_cast<int>(
      head_size * std::clamp(get_or(settings.values(), "partial_rotary_factor", 1.0), 0.0, 2.0));
  const int size = settings.size("rotary_dim", type == "proportional" ? head_size : part);
  if (size > head_size || size % 2 != 0) {
    fail("a rope over {} values does not suit a head of {}", size, head_size);
  }
  Rope rope;
  for (int pair = 0; pair < size / 2; ++pair) {
    rope.frequencies.push_back(
        1 / std::pow(settings.number("rope_theta"), static_cast<float>(2 * pair) / static_cast<float>(size)));
  }
  if (settings.has("divisors")) rope.frequencies = divided(rope.frequencies, settings, "divisors");
  if (settings.has("mrope_section")) deal_to_axes(rope, settings);

  if (type == "axial") {
    split_between_axes(rope);
  } else if (type == "linear") {
    slow_down(rope, settings.number("factor"), [](int) { return 1.0; });
  } else if (type == "proportional") {  // The pairs span the whole head, but the slower ones stand still.
    slow_down(rope, settings.number("factor", 1), [](int) { return 1.0; });
    slow_down(rope, INFINITY, [&](int pair) { return pair >= part / 2 ? 1.0 : 0.0; });
  } else if (type == "llama3") {
    scale_as_llama3(rope, settings);
  } else if (type == "yarn") {
    scale_as_yarn(rope, settings);
  } else if (type == "longrope" || type == "su") {
    scale_as_longrope(rope, settings);
  } else if (type != "default" && type != "mrope") {
    fail(
        "the rope type \"{}\" is not supported; default, linear, llama3, yarn, longrope and proportional are",
        type);
  }
  if (!std::ranges::all_of(rope.frequencies, [](float frequency) { return std::isfinite(frequency); })) {
    fail("the rope's settings give frequencies that are not finite");
  }
  return rope;
}

}  // namespace rushlight
