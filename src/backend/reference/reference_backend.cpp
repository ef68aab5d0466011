#include "backend/reference/reference_backend.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "backend/host_backend.h"
#include "backend/routing.h"
#include "formats/dequantize.h"
#include "formats/quantize.h"

namespace rushlight {
namespace {

struct PlainMatrix : Matrix {
  std::vector<float> values;
  const float* row(int index) const { return &values[static_cast<size_t>(index) * columns]; }
};

double dot(const float* left, const float* right, int count) {
  return std::inner_product(left, left + count, right, 0.0, std::plus(), std::multiplies<double>());
}

void put(float& out, double value, Write write) {
  out = static_cast<float>(write == Write::kAdd ? out + value : value);
}

double activate(Activation activation, double x) {
  switch (activation) {
    case Activation::kSilu:
      return x / (1 + std::exp(-x));
    case Activation::kGelu:
      return 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
    case Activation::kRelu:
      return std::max(x, 0.0);
    case Activation::kGeluTanh:
      return 0.5 * x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Activation::kTanh:
      return std::tanh(x);
    case Activation::kQuickGelu:
      return x / (1 + std::exp(-kSwishSlope * x));
    case Activation::kClampedSwish:
      return activate(Activation::kQuickGelu, std::min<double>(x, kClampLimit));
    case Activation::kClampedPlusOne:
      return std::clamp<double>(x, -kClampLimit, kClampLimit) + 1;
    case Activation::kNone:
      break;
  }
  return x;
}

std::vector<double> project(const Linear& linear, const float* in, int slice = 0) {
  std::vector<double> results;
  for (const auto& part : linear.parts) {
    for (int row = 0; row < part->rows; ++row) {
      const double bias = linear.bias ? linear.bias.get()[slice * part->rows + results.size()] : 0;
      const double product =
          dot(static_cast<const PlainMatrix&>(*part).row(slice * part->rows + row), in, part->columns);
      results.push_back(activate(linear.activation, linear.scale * (product + bias)));
    }
  }
  return results;
}

std::vector<float> project_gated(const Linear& gate, const Linear& up, const float* in, int slice = 0) {
  std::vector<float> results(up.outputs());
  std::ranges::transform(project(gate, in, slice), project(up, in, slice), results.begin(),
                         std::multiplies());
  return results;
}

void normalize(float* out, const float* in, const Norm& norm, Write write) {
  const double mean = norm.centered ? std::accumulate(in, in + norm.width, 0.0) / norm.width : 0;
  double variance = 0;
  for (int at = 0; at < norm.width; ++at) variance += (in[at] - mean) * (in[at] - mean) / norm.width;
  for (int at = 0; at < norm.width; ++at) {
    const double value = (in[at] - mean) / std::sqrt(variance + norm.epsilon);
    put(out[at], value * (norm.weight ? norm.weight.get()[at] : 1) + (norm.bias ? norm.bias.get()[at] : 0),
        write);
  }
}

void rotate(float* head, Rows angles, int row, const Attention& attention) {
  const int pairs = attention.rotary_size / 2;
  const bool halves = attention.pairing == Pairing::kHalves;
  for (int pair = 0; pair < pairs; ++pair) {
    float& first = head[halves ? pair : 2 * pair];
    float& second = head[halves ? pair + pairs : 2 * pair + 1];
    const double cosine = angles[row][pair];
    const double sine = angles[row][pairs + pair];
    std::tie(first, second) = std::pair(first * cosine - second * sine, second * cosine + first * sine);
  }
}

// A page is [position][kv head][key, then value].
float* stored_key(const Attention& attention, const Batch::Sequence& sequence, int position, int kv_head) {
  std::byte* page =
      sequence.pages[attention.page_group][position / kPageTokens].get() + attention.page_offset;
  return reinterpret_cast<float*>(page) + (position % kPageTokens * attention.kv_heads + kv_head) *
                                              (attention.key_size + attention.value_size);
}

// What the distance from a row's position to a key's adds to their score.
double distance_score(const Attention& attention, const RelativeScores& relative, int head, int row,
                      int distance) {
  const int entry = attention.reach + distance;
  if (attention.distance_bias) return attention.distance_bias.get()[head * (2 * attention.reach + 1) + entry];
  if (!attention.distance_buckets) return 0;
  const int column = head * (relative.of_keys.width / attention.heads) +
                     static_cast<int>(attention.distance_buckets.get()[entry]);
  return double{relative.of_queries[row][column]} + relative.of_keys[row + distance][column];
}

class ReferenceBackend final : public HostBackend {
 public:
  std::string_view name() const override { return "reference"; }

  std::shared_ptr<const Matrix> prepare(const Tensor& tensor, Use use) override {
    auto matrix = std::make_shared<PlainMatrix>();
    matrix->slices = tensor.slices();
    matrix->rows = tensor.rows() / tensor.slices();
    matrix->columns = tensor.columns();
    matrix->values = tensor.to_floats();
    if (use.quantize) {
      std::vector<std::byte> blocks(layout_of(*use.quantize).bytes_for(matrix->values.size()));
      quantize(*use.quantize, matrix->values, blocks.data());
      dequantize(*use.quantize, blocks.data(), matrix->values);
    }
    return matrix;
  }

  size_t matrix_bytes(const Tensor& tensor, Use) const override {
    return checked_size(tensor.shape) * sizeof(float);
  }

  size_t state_bytes(const Recurrence& recurrence) const override {
    return sizeof(float) * recurrence.heads * recurrence.key_size * recurrence.value_size;
  }

  size_t page_bytes(const Attention& attention) const override {
    return sizeof(float) * kPageTokens * attention.kv_heads * (attention.key_size + attention.value_size);
  }

  void gather(Rows out, const Matrix& table, std::span<const int> rows, float scale, Write write) override {
    for (int row = 0; row < out.count; ++row) {
      const float* values = static_cast<const PlainMatrix&>(table).row(rows[row]);
      for (int at = 0; at < out.width; ++at) put(out[row][at], double{scale} * values[at], write);
    }
  }

  void norm(Rows out, Rows in, const Norm& norm, Write write) override {
    for (int row = 0; row < in.count; ++row) {
      for (int at = 0; at < in.width; at += norm.width) normalize(out[row] + at, in[row] + at, norm, write);
    }
  }

  void linear(Rows out, Rows in, const Linear& linear, Write write) override {
    for (int row = 0; row < in.count; ++row) {
      for (int slice = 0; slice < linear.parts[0]->slices; ++slice) {
        float* to = out[row] + slice * linear.output_step;
        for (const double value : project(linear, in[row] + slice * linear.input_step, slice)) {
          put(*to++, value, write);
        }
      }
    }
  }

  void gated_linear(Rows out, Rows in, const Linear& gate, const Linear& up) override {
    for (int row = 0; row < in.count; ++row) {
      std::ranges::copy(project_gated(gate, up, in[row]), out[row]);
    }
  }

  void rope_store(const Heads& heads, Rows angles, const Attention& attention, const Batch& batch) override {
    batch.for_each_row([&](const Batch::Sequence& sequence, int row, int position) {
      for (int head = 0; head < attention.heads; ++head) {
        float* query = heads.queries[row] + head * attention.key_size;
        normalize(query, query, attention.query_norm, Write::kReplace);
        rotate(query, angles, row, attention);
      }
      for (int head = 0; heads.keys.data && head < attention.kv_heads; ++head) {
        float* key = stored_key(attention, sequence, position, head);
        float* value = key + attention.key_size;
        std::copy_n(heads.keys[row] + head * attention.key_size, attention.key_size, key);
        std::copy_n(heads.values[row] + head * attention.value_size, attention.value_size, value);
        normalize(key, key, attention.key_norm, Write::kReplace);
        normalize(value, value, attention.value_norm, Write::kReplace);
        rotate(key, angles, row, attention);
      }
    });
  }

  void attention(Rows out, Rows queries, const Attention& attention, const Batch& batch,
                 const RelativeScores& relative) override {
    batch.for_each_row([&](const Batch::Sequence& sequence, int row, int position) {
      for (int head = 0; head < attention.heads; ++head) {
        const int first = attention.first_visible(position);
        const int last = attention.last_visible(position, sequence.length());
        const auto key = [&](int at) {
          return stored_key(attention, sequence, at, head / (attention.heads / attention.kv_heads));
        };
        std::vector<double> weights;
        for (int at = first; at <= last; ++at) {
          const double score =
              attention.scale * dot(queries[row] + head * attention.key_size, key(at), attention.key_size) +
              distance_score(attention, relative, head, row, at - position);
          weights.push_back(
              attention.soft_cap > 0 ? attention.soft_cap * std::tanh(score / attention.soft_cap) : score);
        }
        if (attention.sinks) weights.push_back(attention.sinks.get()[head]);
        const double largest = std::ranges::max(weights);
        double total = 0;
        for (double& weight : weights) total += weight = std::exp(weight - largest);
        for (int index = 0; index < attention.value_size; ++index) {
          double sum = 0;
          for (int at = first; at <= last; ++at) {
            sum += weights[at - first] * key(at)[attention.key_size + index];
          }
          put(out[row][head * attention.value_size + index], sum / total, Write::kReplace);
        }
      }
    });
  }

  void pool(Rows out, Rows in, std::span<const RowRange> ranges) override {
    for (int row = 0; row < out.count; ++row) {
      const Rows pooled = in.slice(ranges[row].first, ranges[row].count);
      for (int at = 0; at < out.width; ++at) {
        double sum = 0;
        for (int index = 0; index < pooled.count; ++index) sum += pooled[index][at];
        put(out[row][at], sum / pooled.count, Write::kReplace);
      }
    }
  }

  void gate(Rows out, Rows in, Rows gates, Activation activation, float scale, Write write) override {
    for (int row = 0; row < in.count; ++row) {
      for (int at = 0; at < in.width; ++at) {
        const double factor = gates.data ? activate(activation, gates[row][at % gates.width]) : 1;
        put(out[row][at], factor * scale * in[row][at], write);
      }
    }
  }

  void experts(Rows out, Rows in, Rows router_logits, const Experts& experts, Write write) override {
    std::vector<Choice> choices(experts.routing.chosen);
    for (int row = 0; row < in.count; ++row) {
      route({router_logits[row], static_cast<size_t>(router_logits.width)}, experts.routing, choices.data());
      std::vector<double> sums(out.width);
      for (const auto [expert, weight] : choices) {
        const std::vector<float> hidden = project_gated(experts.gate, experts.up, in[row], expert);
        for (int at = 0; const double value : project(experts.down, hidden.data(), expert)) {
          sums[at++] += weight * value;
        }
      }
      for (int at = 0; at < out.width; ++at) put(out[row][at], sums[at], write);
    }
  }

  void causal_conv(Rows channels, const Convolution& convolution, const Batch& batch) override {
    const int width = channels.width;
    const int earlier = (convolution.taps - 1) * width;
    batch.for_each_row([&](const Batch::Sequence& sequence, int row, int position) {
      auto* state = reinterpret_cast<float*>(sequence.state + convolution.state_offset);
      if (position == 0) std::fill_n(state, earlier, 0);
      std::vector<float> window(state, state + earlier);
      window.insert(window.end(), channels[row], channels[row] + width);
      std::copy_n(window.begin() + width, earlier, state);
      for (int channel = 0; channel < width; ++channel) {
        double sum = convolution.bias ? convolution.bias.get()[channel] : 0;
        for (size_t at = channel; at < window.size(); at += width) {
          sum += double{window[at]} * convolution.weights.get()[at];
        }
        put(channels[row][channel], activate(Activation::kSilu, sum), Write::kReplace);
      }
    });
  }

  // The state is [head][value][key].
  void recurrence(Rows out, const Heads& heads, Rows steps, Rows strengths, const Recurrence& recurrence,
                  const Batch& batch) override {
    const int size = recurrence.key_size;
    batch.for_each_row([&](const Batch::Sequence& sequence, int row, int position) {
      for (int column = 0; column < out.width; ++column) {
        const int head = column / recurrence.value_size;
        const float* key = heads.keys[row] + recurrence.key_head(head) * size;
        const float* query = heads.queries[row] + recurrence.key_head(head) * size;
        const double value = heads.values[row][column];
        const double step = std::log1p(std::exp(double{steps[row][head]} + recurrence.step_bias.get()[head]));
        float* state = reinterpret_cast<float*>(sequence.state + recurrence.state_offset) + column * size;
        for (int at = 0; at < size; ++at) {
          put(state[at], position == 0 ? 0 : state[at] * std::exp(recurrence.rates.get()[head] * step),
              Write::kReplace);
        }
        const double update = strengths.data ? activate(Activation::kSigmoid, strengths[row][head]) *
                                                   (value - dot(key, state, size))
                                             : step * value;
        for (int at = 0; at < size; ++at) put(state[at], key[at] * update, Write::kAdd);
        put(out[row][column],
            dot(query, state, size) + (recurrence.skips ? recurrence.skips.get()[head] * value : 0),
            Write::kReplace);
      }
    });
  }
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace rushlight
