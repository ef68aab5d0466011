#include "models/vision/ends.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "formats/tensor_views.h"

namespace rushlight {
namespace {

// Calls `visit(x, y)` for the corner of each square of side `step` that starts in a box, row by row.
template <class Visit>
void for_each_corner(int left, int top, Extent box, int step, const Visit& visit) {
  for (int y = top; y < top + box.height; y += step) {
    for (int x = left; x < left + box.width; x += step) visit(x, y);
  }
}

}  // namespace

PatchOrder::PatchOrder(const VisionModel& model, Extent tile) {
  const Settings& settings = model.settings();
  const int merge = settings.size("merge_size");
  const Extent squares = {tile.width / model.token_side(), tile.height / model.token_side()};
  const int window = settings.has("window_size")
                         ? std::max(1, settings.size("window_size") / model.token_side())
                         : std::max(squares.width, squares.height);
  grid = {squares.width * merge, squares.height * merge};
  for_each_corner(0, 0, squares, window, [&](int left, int top) {
    const Extent box = {std::min(window, squares.width - left), std::min(window, squares.height - top)};
    windows.push_back({static_cast<int>(places.size()), static_cast<int>(box.area()) * merge * merge});
    for_each_corner(left, top, box, 1, [&](int column, int line) {
      tokens.push_back(line * squares.width + column);
      for_each_corner(column * merge, line * merge, {merge, merge}, 1,
                      [&](int x, int y) { places.push_back({0, y, x}); });
    });
  });
}

PatchEmbedder::PatchEmbedder(Loader& loader, const VisionModel& model)
    : model_(model), side_(loader.settings.size("patch_size")), width_(loader.width()) {
  Weights& weights = loader.weights;
  Weights::Taken taken{"patch_embd",
                       from_floats({width_, times(kChannels, times(side_, side_))}, read_weights(loader))};
  if (weights.has("token_embd", "bias")) taken.bias = weights.values("token_embd", width_, "bias");
  projection_ = weights.prepare({taken});
  if (loader.family.tensors.contains("class_embd")) class_row_ = weights.values("class_embd", width_);
  if (loader.family.tensors.contains("pre_ln")) norm_ = loader.norm("pre_ln", width_);
  load_positions(loader);
}

// As [width, channel, y, x]. Equal frames have the sum of their weights.
std::vector<float> PatchEmbedder::read_weights(Loader& loader) const {
  Weights& weights = loader.weights;
  const int frames = loader.settings.size("temporal_patch_size", 1);
  const size_t area = times(side_, side_);
  if (loader.format == Format::kGguf) {
    const std::vector<std::int64_t> shape = {width_, kChannels, side_, side_};
    std::vector<float> sums = weights.tensor("token_embd", shape).to_floats();
    if (frames == 1) return sums;
    std::ranges::transform(sums, weights.tensor("token_embd", shape, "weight.1").to_floats(), sums.begin(),
                           std::plus());
    return sums;
  }
  const bool channels_last = model_.family().clamps;
  const std::vector<float> stored =
      (channels_last ? weights.tensor("token_embd", {width_, kChannels * static_cast<std::int64_t>(area)})
                     : weights.tensor("token_embd", {width_, kChannels, frames, side_, side_}))
          .to_floats();
  std::vector<float> sums(area * kChannels * width_);
  for (size_t at = 0; at < stored.size(); ++at) {
    const size_t plane =
        channels_last ? at / (area * kChannels) * kChannels + at % kChannels : at / area / frames;
    sums[plane * area + (channels_last ? at / kChannels : at) % area] += stored[at];
  }
  return sums;
}

void PatchEmbedder::load_positions(Loader& loader) {
  const PatchPositions kind = model_.family().positions;
  if (kind == PatchPositions::kNone) return;
  std::vector<std::int64_t> shape = {std::max(1, loader.weights.rows("position_embd")), width_};
  if (kind == PatchPositions::kLearned) {
    const int patches = model_.tile().width / side_;
    if (patches % loader.settings.size("merge_size") != 0) fail("a tile's patches cannot all be merged");
    shape[0] = times(patches, patches) + extra_rows();
  } else if (kind == PatchPositions::kByAxis) {
    shape = {2, shape[0] / 2, width_};
  }
  positions_ = loader.weights.tensor("position_embd", shape);
  if (class_row_.empty()) return;
  std::ranges::transform(class_row_, slice_rows(positions_, 0, 1).to_floats(), class_row_.begin(),
                         std::plus());
}

void PatchEmbedder::add_position(float* out, const Place& place, Extent grid) const {
  const auto add = [&](int row, float weight) {
    float* sum = out;
    for (const float value : slice_rows(positions_, row, 1).to_floats()) *sum++ += weight * value;
  };
  const int y = place[1];
  const int x = place[2];
  const PatchPositions kind = model_.family().positions;
  if (kind == PatchPositions::kLearned) {
    add(extra_rows() + y * grid.width + x, 1);
  } else if (kind == PatchPositions::kByAxis) {
    const int count = positions_.rows() / 2;
    if (std::max(x, y) >= count) fail("the model has positions for only {} patches in a line", count);
    add(x, 1);
    add(count + y, 1);
  } else if (kind == PatchPositions::kInterpolated) {
    const auto side = static_cast<int>(std::sqrt(positions_.rows()));
    const auto stretched = [&](int at, int count) { return 1.0F * at * (side - 1) / std::max(count - 1, 1); };
    const float across = stretched(x, grid.width);
    const float down = stretched(y, grid.height);
    for_each_corner(static_cast<int>(across), static_cast<int>(down), {2, 2}, 1, [&](int column, int line) {
      if (std::max(column, line) >= side) return;
      add(line * side + column, (1 - std::abs(across - column)) * (1 - std::abs(down - line)));
    });
  }
}

Rows PatchEmbedder::forward(Step& step, const Bitmap& tile, const PatchOrder& order) const {
  const auto patches = static_cast<int>(order.places.size());
  const Rows stream = step.scratch(width_);
  std::vector<float> values(static_cast<size_t>(patches) * width_);
  for (size_t patch = 0; const Place& place : order.places)
    add_position(&values[patch++ * width_], place, order.grid);
  values.insert(values.end(), class_row_.begin(), class_row_.end());
  step.ops.upload(stream, values.data());

  const Step::Frame frame(step);
  const Rows pixels = step.scratch(projection_.parts[0]->columns).slice(0, patches);
  values.resize(static_cast<size_t>(patches) * pixels.width);
  for (float* out = values.data(); const Place& place : order.places) {
    for (int channel = 0; channel < kChannels; ++channel) {
      const float factor = 1 / (255 * model_.deviations()[channel]);
      const float mean = 255 * model_.means()[channel];
      for_each_corner(place[2] * side_, place[1] * side_, {side_, side_}, 1,
                      [&](int x, int y) { *out++ = (tile.at(x, y)[channel] - mean) * factor; });
    }
  }
  step.ops.upload(pixels, values.data());
  step.ops.linear(stream.slice(0, patches), pixels, projection_, Write::kAdd);
  if (norm_.width > 0) step.ops.norm(stream, stream, norm_, Write::kReplace);
  return stream;
}

Projector::Projector(Loader& loader, const VisionModel& model, const std::string& start, Norm before,
                     int text_width)
    : group_(times(loader.settings.size("merge_size"), loader.settings.size("merge_size"))),
      averages_(model.family().averages),
      before_(std::move(before)) {
  Weights& weights = loader.weights;
  int width = times(loader.width(), averages_ ? 1 : group_);
  if (model.family().clamps) gain_ = std::sqrt(static_cast<float>(width));
  if (weights.has("std_bias")) {
    offsets_ = weights.vector("std_bias", width);
    factors_ = weights.vector("std_scale", width);
  }
  if (loader.settings.flag("projector_like_text")) {  // Gemma 3's norm, and a matrix of [inputs, outputs].
    const Family text{.norms_add_one = true};
    after_ =
        Loader{text, loader.format, loader.backend, weights, loader.settings}.norm(start + "norm", width);
    products_ = {
        weights.prepare({{start + "down", transposed(weights.tensor(start + "down", {width, text_width}))}})};
    return;
  }
  if (loader.family.tensors.contains(start + "norm")) after_ = loader.norm(start + "norm", width);
  if (model.family().clamps) after_.width = width;
  after_.epsilon = loader.settings.number("projector_norm_eps", loader.epsilon());
  if (loader.family.tensors.contains(start + "up")) {
    products_.push_back(weights.linear(start + "up", weights.rows(start + "up"), width));
    products_[0].activation = loader.activation("projector_hidden_act");
    width = products_[0].outputs();
  }
  products_.push_back(weights.linear(start + "down", text_width, width));
}

Rows Projector::merged(Step& step, Rows patches) const {
  const int tokens = patches.count / group_;
  const Rows result = step.scratch(patches.width * (averages_ ? 1 : group_)).slice(0, tokens);
  for (int member = 0; member < group_; ++member) {
    const Rows members = {patches[member], tokens, patches.width, patches.stride * group_};
    step.ops.gate(averages_ ? result : result.columns(member * patches.width, patches.width), members, {},
                  Activation::kNone, averages_ ? gain_ / group_ : 1,
                  averages_ && member > 0 ? Write::kAdd : Write::kReplace);
  }
  return result;
}

Rows Projector::forward(Step& step, Rows patches) const {
  const Step::Frame frame(step);
  Rows rows = merged(step, step.normalized(patches, before_).slice(0, patches.count));
  if (offsets_) {
    step.ops.gate(rows, repeated(offsets_, rows), {}, Activation::kNone, -1, Write::kAdd);
    step.ops.gate(rows, rows, repeated(factors_, rows), Activation::kNone, 1, Write::kReplace);
  }
  if (after_.width > 0) step.ops.norm(rows, rows, after_, Write::kReplace);
  for (const Linear& product : products_) rows = step.projected(rows, product);
  return step.ops.download(rows);
}

}  // namespace rushlight
