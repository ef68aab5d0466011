#include "models/vision/tower.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"

namespace rushlight {
namespace {

// A layer with a factor for each of its outputs.
class Scaled final : public Layer {
 public:
  Scaled(std::unique_ptr<const Layer> layer, Vector factors)
      : layer_(std::move(layer)), factors_(std::move(factors)) {}

  void forward(Step& step, Rows out, Rows in, Write write) const override {
    const Rows result = step.scratch(out.width);
    layer_->forward(step, result, in, Write::kReplace);
    step.ops.gate(out, result, repeated(factors_, result), Activation::kNone, 1, write);
  }

 private:
  std::unique_ptr<const Layer> layer_;
  Vector factors_;
};

}  // namespace

VisionTower::VisionTower(const VisionModel& model, Backend& backend, Weights::Options options, int text_width)
    : model_(model), backend_(backend), text_width_(text_width) {
  const Family& family = model.family().tower;
  const int stored = model.settings().size("num_hidden_layers");
  options.layers = std::min(stored, model.settings().size("used_layers", stored));
  Weights weights(model.checkpoint(), family, backend, options, info_);
  TensorNames& names = weights.names();

  // The MLP's width is read from its tensor, since older mmproj files give a wrong one.
  json::object settings = model.settings().values();
  names.enter_layer(0);
  settings["intermediate_size"] = weights.rows("ffn_up");
  names.enter_layer(std::nullopt);
  Loader loader{family, model.checkpoint().format, backend, weights, Settings(settings), false};

  embedder_.emplace(loader, model);
  for (int layer = 0; layer < options.layers; ++layer) blocks_.push_back(load_block(loader, layer));
  const Norm last_norm = family.tensors.contains("post_ln") ? loader.norm("post_ln", loader.width()) : Norm{};
  projector_.emplace(loader, model, "mm.", last_norm, text_width);
  if (family.tensors.contains("image_newline")) line_break_ = weights.values("image_newline", text_width);
  names.release_taken();

  // What only the tower's own training read.
  for (const char* start : {"head.", "post_layernorm.", "embeddings.mask_token"}) names.skip_all(start);
  for (int layer = options.layers; layer < stored; ++layer)
    names.skip_all(fmt::format("encoder.layers.{}.", layer));
  names.require_all_taken(stored, 0);
  ropes_ = std::move(loader.ropes);
  page_bytes_ = loader.cache.groups[0].page_bytes;
}

VisionTower::Block VisionTower::load_block(Loader& loader, int layer) {
  Weights& weights = loader.weights;
  weights.names().enter_layer(layer);
  Block block{model_.family().clamps ? load_clamped_branches(loader) : load_branches(loader)};
  for (int number = 1; Branch & branch : block.branches) {
    const std::string role = fmt::format("ls{}", number++);
    if (!loader.family.tensors.contains(role)) continue;
    branch.layer = std::make_unique<Scaled>(std::move(branch.layer), weights.vector(role, loader.width()));
  }
  if (const auto full = get_optional<std::vector<int>>(loader.settings.values(), "fullatt_block_indexes")) {
    block.windowed = std::ranges::count(*full, layer) == 0;
  }
  weights.names().enter_layer(std::nullopt);
  if (const std::string start = fmt::format("deepstack.{}.", layer);
      loader.family.tensors.contains(start + "up")) {
    block.projector.emplace(loader, model_, start, Norm{}, text_width_);
    block.level = levels_++;
  }
  weights.names().release_taken();
  return block;
}

VisionTower::Pass::Pass(const VisionTower& tower, const Bitmap& image, int threads)
    : tower_(tower),
      order_(tower.model_.layout(image.extent).order),
      tiles_(tower.model_.tiles(image, threads)),
      patches_(tower.model_, tiles_.at(0).extent),
      step_(tower.backend_),
      levels_(tower.levels_) {
  const RowRange all[] = {{0, static_cast<int>(patches_.places.size()) + tower.embedder_->extra_rows()}};
  whole_ = batch_of(all, whole_tables_);
  windows_ = patches_.windows.size() > 1 ? batch_of(patches_.windows, window_tables_) : whole_;
}

// No layer reads another's keys, so every layer and every batch can use the same pages.
Batch VisionTower::Pass::batch_of(std::span<const RowRange> sequences, std::vector<PageTable>& tables) {
  Batch batch;
  batch.tokens.resize(sequences.back().first + sequences.back().count);
  tables.reserve(sequences.size());
  for (size_t used = 0; const auto [first, count] : sequences) {
    const size_t start = std::exchange(used, used + divide_up(count, kPageTokens));
    while (pages_.size() < used) pages_.push_back(step_.ops.allocate(tower_.page_bytes_));
    tables.emplace_back(pages_.begin() + start, pages_.begin() + used);
    batch.sequences.push_back(
        {.first_row = first, .rows = count, .outputs = count, .pages = {&tables.back(), 1}});
  }
  return batch;
}

void VisionTower::Pass::begin_tile() {
  std::vector<Place> places = patches_.places;
  places.resize(whole_.rows());
  step_.begin(whole_, tower_.ropes_, places);
  stream_ = tower_.embedder_->forward(step_, std::exchange(tiles_[tile_], {}), patches_);
}

ImageRows VisionTower::Pass::advance() {
  if (layer_ == 0) begin_tile();
  const Block& block = tower_.blocks_[layer_];
  step_.regroup(block.windowed ? windows_ : whole_);
  for (const Branch& branch : block.branches) branch.forward(step_, stream_, stream_, Write::kAdd);
  if (block.projector) project(*block.projector, levels_[block.level]);
  if (++layer_ < tower_.blocks_.size()) return nullptr;
  project(*tower_.projector_, levels_[0]);
  layer_ = 0;
  return ++tile_ < tiles_.size() ? nullptr : std::make_shared<const std::vector<float>>(arranged());
}

void VisionTower::Pass::project(const Projector& projector, std::vector<float>& level) {
  const Rows rows = projector.forward(step_, stream_.slice(0, static_cast<int>(patches_.places.size())));
  const size_t start = level.size();
  const size_t width = rows.width;
  level.resize(start + rows.count * width);
  for (int row = 0; row < rows.count; ++row)
    std::copy_n(rows[row], width, &level[start + patches_.tokens[row] * width]);
}

std::vector<float> VisionTower::Pass::arranged() {
  const size_t width = tower_.text_width_;
  std::vector<float> rows;
  for (const std::vector<float>& level : levels_) {
    if (order_.empty()) rows.insert(rows.end(), level.begin(), level.end());
    for (const int row : order_) {
      const float* first = row == ImageLayout::kLineBreak ? tower_.line_break_.data() : &level[row * width];
      rows.insert(rows.end(), first, first + width);
    }
  }
  return rows;
}

}  // namespace rushlight
