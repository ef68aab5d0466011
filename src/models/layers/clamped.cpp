#include "formats/tensor_views.h"
#include "models/layers/loader.h"

// The layers of Gemma 4's vision tower. Each product may have bounds of its own on both sides, so none is
// fused with another.
namespace rushlight {
namespace {

class ClampedProduct {
 public:
  ClampedProduct() = default;
  ClampedProduct(Loader& loader, const Weights::Taken& matrix) : linear_(loader.weights.prepare({matrix})) {
    if (!loader.weights.has(matrix.role, "input_min")) return;
    for (const char* name : {"input_min", "input_max", "output_min", "output_max"}) {
      bounds_.push_back(loader.weights.values(matrix.role, 1, name)[0]);
    }
  }
  ClampedProduct(Loader& loader, const std::string& role, int rows, int columns)
      : ClampedProduct(loader, loader.weights.take({{role, rows}}, columns)[0]) {}

  Rows operator()(Step& step, Rows in) const {
    if (bounds_.empty()) return step.projected(in, linear_);
    const Rows out = step.scratch(linear_.outputs());
    const Step::Frame frame(step);
    const Rows bounded = step.scratch(in.width);
    step.ops.clamp(bounded, in, bounds_[0], bounds_[1]);
    step.ops.linear(out, bounded, linear_, Write::kReplace);
    step.ops.clamp(out, out, bounds_[2], bounds_[3]);
    return out;
  }

 private:
  Linear linear_;
  std::vector<float> bounds_;
};

// Each half of a head is a rope of its own, for x and then y. In this order, they are one that pairs halves.
Tensor with_axes_joined(const Tensor& rows, int head_size) {
  std::vector<Tensor> quarters;
  for (int head = 0; head < rows.rows(); head += head_size) {
    for (const int quarter : {2, 0, 3, 1}) {
      quarters.push_back(slice_rows(rows, head + quarter * head_size / 4, head_size / 4));
    }
  }
  return stacked(std::move(quarters));
}

class ClampedAttention final : public Layer {
 public:
  explicit ClampedAttention(Loader& loader) {
    const int heads = loader.settings.size("num_attention_heads");
    const int size = loader.settings.size("head_dim", std::max(1, loader.width() / heads));
    const Rope rope = read_rope(loader.settings, size);
    rope_ = loader.share_rope(rope);
    attention_ = {.heads = heads,
                  .kv_heads = loader.settings.size("num_key_value_heads", heads),
                  .key_size = size,
                  .value_size = size,
                  .scale = 1,
                  .value_norm = {.width = size, .epsilon = loader.epsilon()},
                  .rotary_size = rope.size()};
    loader.place_in_pages(attention_);
    const auto load_rotated = [&](const std::string& role, int count, Norm& norm) {
      const Tensor factors = from_floats({size, 1}, loader.weights.values(role + "_norm", size));
      norm = attention_.value_norm;
      norm.weight = loader.backend.prepare_vector(with_axes_joined(factors, size).to_floats());
      const Tensor matrix = loader.weights.tensor(role, {times(count, size), loader.width()});
      return ClampedProduct(loader, {role, with_axes_joined(matrix, size)});
    };
    queries_ = load_rotated("attn_q", heads, attention_.query_norm);
    keys_ = load_rotated("attn_k", attention_.kv_heads, attention_.key_norm);
    values_ = {loader, "attn_v", times(attention_.kv_heads, size), loader.width()};
    output_ = {loader, "attn_output", loader.width(), times(heads, size)};
  }

  void forward(Step& step, Rows out, Rows in, Write write) const override {
    const Heads heads = {queries_(step, in), keys_(step, in), values_(step, in)};
    step.ops.rope_store(heads, step.angles(rope_), attention_, step.batch());
    const Rows mixed = step.scratch(heads.queries.width);
    step.ops.attention(mixed, heads.queries, attention_, step.batch(), {});
    step.ops.gate(out, output_(step, mixed), {}, Activation::kNone, 1, write);
  }

 private:
  int rope_;
  Attention attention_;
  ClampedProduct queries_;
  ClampedProduct keys_;
  ClampedProduct values_;
  ClampedProduct output_;
};

class ClampedMlp final : public Layer {
 public:
  ClampedMlp(Loader& loader, int wide)
      : gate_(loader, "ffn_gate", wide, loader.width()),
        up_(loader, "ffn_up", wide, loader.width()),
        down_(loader, "ffn_down", loader.width(), wide),
        activation_(loader.activation()) {}

  void forward(Step& step, Rows out, Rows in, Write write) const override {
    const Rows wide = up_(step, in);
    step.ops.gate(wide, wide, gate_(step, in), activation_, 1, Write::kReplace);
    step.ops.gate(out, down_(step, wide), {}, Activation::kNone, 1, write);
  }

 private:
  ClampedProduct gate_;
  ClampedProduct up_;
  ClampedProduct down_;
  Activation activation_;
};

}  // namespace

std::vector<Branch> load_clamped_branches(Loader& loader) {
  const auto norm = [&](const char* role) { return loader.norm(role, loader.width()); };
  std::vector<Branch> branches;
  branches.push_back({norm("attn_norm"), std::make_unique<ClampedAttention>(loader), norm("attn_post_norm")});
  branches.push_back({norm("ffn_norm"),
                      std::make_unique<ClampedMlp>(loader, loader.settings.size("intermediate_size")),
                      norm("ffn_post_norm")});
  return branches;
}

}  // namespace rushlight
