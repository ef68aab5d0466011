#include "models/encoder.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "formats/tensor_views.h"

namespace rushlight {
namespace {

// How the tensors of heads begin. A checkpoint may have any of them, whatever it is loaded for.
constexpr std::string_view kHeads[] = {"classifier.", "cls.",     "decoder.",        "dense_",
                                       "head.",       "lm_head.", "lm_predictions.", "mask_predictions.",
                                       "output.",     "pooler.",  "pre_classifier.", "qa_outputs.",
                                       "score.",      "vocab_"};

// One row, whose product with a hidden state is the logit of `yes` less that of `no`.
Linear load_verdict(Loader& loader, Token yes, Token no) {
  Weights& weights = loader.weights;
  std::string role = weights.has("output") ? "output" : "token_embd";
  if (loader.format == Format::kGguf &&
      weights.has("cls.output")) {  // The converter keeps just those two rows.
    std::tie(role, yes, no) = std::tuple("cls.output", 0, 1);
  }
  const int width = loader.width();
  const Tensor table = weights.tensor(role, {weights.rows(role), width});
  if (std::max(yes, no) >= table.rows()) fail("the model has no logit for token {}", std::max(yes, no));
  std::vector<float> row = slice_rows(table, yes, 1).to_floats();
  std::ranges::transform(row, slice_rows(table, no, 1).to_floats(), row.begin(), std::minus());
  return weights.prepare({{"cls.output", from_floats({1, width}, std::move(row))}});
}

Pooling read_pooling(const Settings& settings) {
  const auto name = get<std::string>(settings.values(), "classifier_pooling");
  if (name == "cls") return Pooling::kFirst;
  if (name == "mean") return Pooling::kMean;
  if (name == "last") return Pooling::kLast;
  fail("classifier_pooling must be cls, mean or last, not \"{}\"", name);
}

}  // namespace

Encoder::Encoder(const Checkpoint& checkpoint, Backend& backend, const EncoderSetup& setup, bool measure_only)
    : step_(backend),
      head_(setup.head),
      body_(checkpoint, backend, {setup.quantize, measure_only, false},
            [&](Loader& loader) { load_head(loader, setup); }),
      spare_pages_(body_.cache_shape().groups.size()) {
  if (body_.cache_shape().state_bytes > 0) {
    fail("{}: a model with recurrent layers can only generate text", checkpoint.path.string());
  }
}

void Encoder::load_head(Loader& loader, const EncoderSetup& setup) {
  if (head_ == EncoderHead::kSequence) own_pooling_ = read_pooling(loader.settings);
  if (setup.yes_and_no) {
    stages_.push_back({load_verdict(loader, setup.yes_and_no->first, setup.yes_and_no->second)});
  } else if (head_ != EncoderHead::kNone) {
    load_classifier(loader);
  }
  for (int width = loader.width(); const DenseLayer& dense : setup.dense) {
    const std::vector<float> bias = dense.bias ? dense.bias->to_floats() : std::vector<float>();
    if (dense.weight.shape.size() != 2 || dense.weight.columns() != width ||
        (dense.bias && std::ssize(bias) != dense.weight.rows())) {
      fail("dense layer {} does not suit vectors of {} values", stages_.size() + 1, width);
    }
    stages_.push_back({loader.weights.prepare({{"cls", dense.weight, bias}})});
    stages_.back().linear.activation = dense.activation;
    width = dense.weight.rows();
  }
  for (const std::string_view head : kHeads) loader.weights.names().skip_all(head);
}

// Every encoder has a dense layer before a text's logits; a decoder has none. Before a token's logits there
// is one only where a norm follows it.
void Encoder::load_classifier(Loader& loader) {
  Weights& weights = loader.weights;
  const int width = loader.width();
  const bool normalized = loader.family.tensors.contains("cls.norm");
  const bool dense = head_ == EncoderHead::kSequence ? loader.family.tensors.contains("cls") : normalized;
  if (dense && loader.format == Format::kGguf && !(weights.has("cls") && weights.has("cls.output"))) {
    fail(
        "this file lacks the pooler that its classifier was trained with, since llama.cpp's converter "
        "leaves it out; use the model's safetensors");
  }
  if (dense) {
    stages_.push_back(
        {weights.linear("cls", width, width), normalized ? loader.norm("cls.norm", width) : Norm{}});
    stages_.back().linear.activation = loader.activation("classifier_activation");
  }
  stages_.push_back({weights.linear("cls.output", std::max(1, weights.rows("cls.output")), width)});
}

std::optional<Pooling> Encoder::pooling_for(const EncoderInput& input) const {
  if (head_ == EncoderHead::kToken) return std::nullopt;
  return input.pooling ? input.pooling : own_pooling_;
}

int Encoder::rows_for(const EncoderInput& input) const {
  return pooling_for(input) ? 1 : static_cast<int>(input.tokens.size());
}

// Only the rows that are pooled pass through the end of the last layer.
void Encoder::plan(std::span<const EncoderInput* const> inputs) {
  const CacheShape& shape = body_.cache_shape();
  const size_t groups = shape.groups.size();
  batch_.tokens.clear();
  batch_.sequences.clear();
  pooled_.clear();
  tables_.resize(inputs.size() * groups);
  size_t used_pages = 0;
  for (const EncoderInput* input : inputs) {
    const auto length = static_cast<int>(input->tokens.size());
    const std::span tables(&tables_[batch_.sequences.size() * groups], groups);
    const size_t first_page = std::exchange(used_pages, used_pages + divide_up(length, kPageTokens));
    for (size_t group = 0; group < groups; ++group) {
      PageTable& spare = spare_pages_[group];
      while (spare.size() < used_pages) spare.push_back(step_.ops.allocate(shape.groups[group].page_bytes));
      tables[group].assign(spare.begin() + first_page, spare.begin() + used_pages);
    }

    const std::optional<Pooling> pooling = pooling_for(*input);
    const int outputs = !pooling                    ? length
                        : pooling == Pooling::kMean ? std::max(1, length - input->first_pooled)
                                                    : 1;
    pooled_.push_back({pooled_.empty() ? 0 : pooled_.back().first + pooled_.back().count, outputs});
    batch_.sequences.push_back({.first_row = batch_.rows(),
                                .rows = length,
                                .outputs = outputs,
                                .pages = tables,
                                .long_rope = length > shape.short_rope_length,
                                .outputs_lead = pooling == Pooling::kFirst,
                                .second_segment = input->second_segment});
    batch_.tokens.insert(batch_.tokens.end(), input->tokens.begin(), input->tokens.end());
  }
}

std::optional<Rows> Encoder::forward(std::span<const EncoderInput* const> inputs,
                                     const std::function<bool()>& wanted) {
  plan(inputs);
  const std::optional<Rows> hidden = body_.forward(step_, batch_, wanted);
  if (!hidden) return std::nullopt;
  Rows rows = *hidden;
  std::span stages(stages_);
  if (pooling_for(*inputs[0])) {
    rows = step_.scratch(width()).slice(0, static_cast<int>(inputs.size()));
    step_.ops.pool(rows, *hidden, pooled_);
    if (head_ == EncoderHead::kSequence && inputs[0]->pooling) stages = stages.last(1);
    if (!inputs[0]->projects) stages = {};
  } else if (head_ == EncoderHead::kNone) {
    stages = {};
  }
  for (const Stage& stage : stages) {
    rows = step_.projected(rows, stage.linear);
    if (stage.norm.width > 0) step_.ops.norm(rows, rows, stage.norm, Write::kReplace);
  }
  return step_.ops.download(rows);
}

}  // namespace rushlight
