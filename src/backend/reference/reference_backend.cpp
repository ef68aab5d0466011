#include "backend/reference/reference_backend.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "backend/host_backend.h"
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
    case Activation::kGeluTanh:
      return 0.5 * x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::kNone:
      break;
  }
  return x;
}

std::vector<double> project(const Linear& linear, const float* in) {
  std::vector<double> results;
  for (const auto& part : linear.parts) {
    for (int row = 0; row < part->rows; ++row) {
      const double bias = linear.bias ? linear.bias.get()[results.size()] : 0;
      const double product = dot(static_cast<const PlainMatrix&>(*part).row(row), in, part->columns);
      results.push_back(activate(linear.activation, linear.scale * (product + bias)));
    }
  }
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

template <class Visit>
void for_each_row(const Batch& batch, const Visit& visit) {
  for (const Batch::Sequence& sequence : batch.sequences) {
    for (int index = 0; index < sequence.rows; ++index) {
      visit(sequence, sequence.first_row + index, sequence.first_position + index);
    }
  }
}

class ReferenceBackend final : public HostBackend {
 public:
  std::string_view name() const override { return "reference"; }

  std::shared_ptr<const Matrix> prepare(const Tensor& tensor, Use use) override {
    auto matrix = std::make_shared<PlainMatrix>();
    matrix->rows = tensor.rows();
    matrix->columns = tensor.columns();
    matrix->values = tensor.to_floats();
    matrix->resident_bytes = matrix->values.size() * sizeof(float);
    if (use.quantize) {
      std::vector<std::byte> blocks(layout_of(WeightType::kQ8_0).bytes_for(matrix->values.size()));
      quantize_q8(matrix->values, blocks.data());
      dequantize(WeightType::kQ8_0, blocks.data(), matrix->values);
    }
    return matrix;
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
      for (int at = 0; const double value : project(linear, in[row])) put(out[row][at++], value, write);
    }
  }

  void gated_linear(Rows out, Rows in, const Linear& gate, const Linear& up) override {
    for (int row = 0; row < in.count; ++row) {
      std::ranges::transform(project(gate, in[row]), project(up, in[row]), out[row], std::multiplies());
    }
  }

  void rope_store(const Heads& heads, Rows angles, const Attention& attention, const Batch& batch) override {
    for_each_row(batch, [&](const Batch::Sequence& sequence, int row, int position) {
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

  void attention(Rows out, Rows queries, const Attention& attention, const Batch& batch) override {
    for_each_row(batch, [&](const Batch::Sequence& sequence, int row, int position) {
      for (int head = 0; head < attention.heads; ++head) {
        const int first = attention.first_visible(position);
        const auto key = [&](int at) {
          return stored_key(attention, sequence, at, head / (attention.heads / attention.kv_heads));
        };
        std::vector<double> weights;
        for (int at = first; at <= position; ++at) {
          const double score =
              attention.scale * dot(queries[row] + head * attention.key_size, key(at), attention.key_size);
          weights.push_back(
              attention.soft_cap > 0 ? attention.soft_cap * std::tanh(score / attention.soft_cap) : score);
        }
        if (attention.sinks) weights.push_back(attention.sinks.get()[head]);
        const double largest = std::ranges::max(weights);
        double total = 0;
        for (double& weight : weights) total += weight = std::exp(weight - largest);
        for (int index = 0; index < attention.value_size; ++index) {
          double sum = 0;
          for (int at = first; at <= position; ++at)
            sum += weights[at - first] * key(at)[attention.key_size + index];
          put(out[row][head * attention.value_size + index], sum / total, Write::kReplace);
        }
      }
    });
  }
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace rushlight
