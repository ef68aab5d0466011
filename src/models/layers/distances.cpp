#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "formats/tensor_views.h"
#include "models/layers/loader.h"

// The ways in which a score depends on its key's position minus its query's, each as a table by distance.
namespace rushlight {
namespace {

// The slopes of the largest power of two of heads fall evenly to 2^-8. Any other heads take those between.
float alibi_slope(int head, int heads) {
  const auto even = static_cast<int>(std::bit_floor(static_cast<unsigned>(heads)));
  return static_cast<float>(std::exp2(-8 * (head < even ? head + 1 : head - even + 0.5) / even));
}

// Half of the buckets are for later keys. In each half, eight distances have their own bucket, and the other
// eight buckets widen by the root of two, up to a distance of 128.
constexpr int kLearnedBuckets = 32;
int learned_bucket(int distance) {
  const auto far = static_cast<unsigned>(std::min(std::abs(distance), 127));
  return (distance > 0 ? 16 : 0) + static_cast<int>(far < 8 ? far : std::bit_width(far * far) + 1);
}

// Of 2 * span buckets, the middle half stand for one distance each, and the others widen evenly up to
// `farthest`. This rounds as the reference does, in single precision.
int disentangled_bucket(int distance, int span, int farthest, bool widening) {
  int far = std::abs(distance);
  if (const int exact = span / 2; widening && far > exact) {
    const auto ratio = [&](int length) {
      return std::log(static_cast<float>(length) / static_cast<float>(exact));
    };
    far =
        exact + static_cast<int>(std::ceil(ratio(far) / ratio(farthest - 1) * static_cast<float>(exact - 1)));
  }
  return std::clamp(distance > 0 ? span - far : span + far, 0, 2 * span - 1);
}

Rows as_rows(std::vector<float>& values, int width) {
  return {values.data(), static_cast<int>(values.size() / width), width, static_cast<size_t>(width)};
}

std::vector<float> load_distance_embeddings(Loader& loader, int buckets) {
  const int width = loader.width();
  std::vector<float> table = loader.weights.tensor("distance_embd", {buckets, width}).to_floats();
  if (!loader.weights.has("distance_embd_norm")) return table;
  const Norm norm = loader.norm("distance_embd_norm", width);
  loader.backend.host().norm(as_rows(table, width), as_rows(table, width), norm, Write::kReplace);
  return table;
}

}  // namespace

void load_distances(Loader& loader) {
  if (loader.family.distances == Distances::kNone) return;
  const Settings& settings = loader.settings;
  const int heads = settings.size("num_attention_heads");
  const int reach = settings.size("max_position_embeddings");
  const auto tabulate = [&](int tables, const auto& entry) {
    std::vector<float> values;
    values.reserve(times(tables, 2 * reach + 1));
    for (int table = 0; table < tables; ++table) {
      for (int distance = -reach; distance <= reach; ++distance) values.push_back(entry(table, distance));
    }
    loader.distance_table = loader.backend.prepare_vector(values);
  };

  if (loader.family.distances == Distances::kAlibi) {
    tabulate(heads, [&](int head, int distance) { return -alibi_slope(head, heads) * std::abs(distance); });
  } else if (loader.family.distances == Distances::kLearned) {
    const std::vector<float> biases =
        loader.weights.tensor("attn_rel_b", {kLearnedBuckets, heads}).to_floats();
    tabulate(heads, [&](int head, int distance) { return biases[learned_bucket(distance) * heads + head]; });
  } else {
    const auto given = [&](const char* key) { return get_or(settings.values(), key, 0) > 0; };
    const int farthest = given("max_relative_positions") ? settings.size("max_relative_positions") : reach;
    const bool widening = given("position_buckets");
    const int span = widening ? settings.size("position_buckets") : farthest;
    if (widening && (span < 4 || farthest <= span / 2 + 1)) {
      fail("{} position buckets do not suit distances up to {}", span, farthest);
    }
    loader.distance_embeddings = load_distance_embeddings(loader, 2 * span);
    tabulate(1, [&](int, int distance) { return disentangled_bucket(distance, span, farthest, widening); });
  }
}

Linear project_distances(Loader& loader, const Weights::Taken& projection, const Attention& attention) {
  const auto buckets = static_cast<int>(loader.distance_embeddings.size() / loader.width());
  const int size = attention.key_size;
  const int outputs = projection.matrix.rows();
  std::vector<float> matrix;  // [heads, buckets, size]
  if (!loader.weights.measuring()) {
    Backend& host = loader.backend.host();
    std::vector<float> projected(times(buckets, outputs));
    host.linear(as_rows(projected, outputs), as_rows(loader.distance_embeddings, loader.width()),
                {{host.prepare(projection.matrix, {})},
                 projection.bias.empty() ? nullptr : host.prepare_vector(projection.bias)},
                Write::kReplace);
    for (int head = 0; head < attention.heads; ++head) {
      for (size_t at = head * size; at < projected.size(); at += outputs) {
        matrix.insert(matrix.end(), &projected[at], &projected[at] + size);
      }
    }
  }
  Linear linear = loader.weights.prepare(
      {{"attn_distances", from_floats({attention.heads, buckets, size}, std::move(matrix))}});
  linear.scale = attention.scale;
  linear.input_step = size;
  linear.output_step = buckets;
  return linear;
}

}  // namespace rushlight
