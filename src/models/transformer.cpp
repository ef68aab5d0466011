#include "models/transformer.h"

#include "base/error.h"
#include "models/prompt_images.h"
#include "models/read_settings.h"

namespace rushlight {
namespace {

// Level 0 of the images' rows takes the place of their tokens' embeddings. Any other level is added.
void insert_images(Step& step, Rows stream, size_t level) {
  for_each_image_run(step.batch(), [&](const Batch::Sequence& sequence, const PromptImages::Span& span,
                                       int first, int count) {
    const PromptImage& image = sequence.images->image_of(span);
    const size_t at = (level * image.rows + span.first_row + first - span.first) * stream.width;
    if (at >= image.encoded->size()) return;
    const Step::Frame frame(step);
    const Rows out = stream.slice(sequence.first_row + first - sequence.first_position, count);
    const Rows rows = level == 0 ? out : step.scratch(stream.width).slice(0, count);
    step.ops.upload(rows, &(*image.encoded)[at]);
    if (level > 0) step.ops.gate(out, rows, {}, Activation::kNone, 1, Write::kAdd);
  });
}

}  // namespace

Transformer::Transformer(const Checkpoint& checkpoint, Backend& backend, Options options,
                         const std::function<void(Loader&)>& load_head) {
  about(checkpoint.path.string(), [&] {
    const Family& family = family_of(checkpoint);
    const Settings settings = read_settings(checkpoint, family);
    const int layers = settings.size("num_hidden_layers");
    info_ = {.family = family.model_types[0],
             .layers = layers,
             .vocabulary_size = settings.size("vocab_size"),
             .context = settings.size("max_position_embeddings")};
    Weights weights(checkpoint, family, backend, {options.quantize, options.measure_only, layers}, info_);
    Loader loader{family,   checkpoint.format,
                  backend,  weights,
                  settings, options.keeps_keys || settings.count("num_kv_shared_layers") > 0};
    load_head(loader);
    load_ends(loader);
    load_distances(loader);

    for (int layer = 0; layer < layers; ++layer) {
      weights.names().enter_layer(layer);
      loader.settings = layer_settings(settings, family, layer);
      blocks_.push_back({load_branches(loader),
                         weights.has("layer_output_scale") ? weights.values("layer_output_scale", 1)[0] : 1});
      weights.names().release_taken();
    }
    weights.names().require_all_taken(layers, settings.count("num_nextn_predict_layers"));

    for (const CacheShape::Group& group : loader.cache.groups) {
      info_.kv_bytes_per_token += group.page_bytes / kPageTokens;
    }
    cache_shape_ = std::move(loader.cache);
    ropes_ = std::move(loader.ropes);
  });
}

// What comes before the first layer and after the last.
void Transformer::load_ends(Loader& loader) {
  const Settings& settings = loader.settings;
  Weights& weights = loader.weights;
  const int width = loader.width();
  embeddings_ = loader.tied_embeddings ? loader.tied_embeddings
                                       : weights.table("token_embd", info_.vocabulary_size, width);
  embedding_scale_ = settings.number("embedding_multiplier", 1);
  if (settings.flag("learned_positions")) {
    position_offset_ = settings.count("position_offset");
    position_embeddings_ = weights.table("position_embd", position_offset_ + info_.context, width);
  } else if (loader.family.distances == Distances::kDisentangled) {
    weights.names().skip("position_embd");  // Only its pretraining head reads them.
  }
  if (loader.family.normalizes_embeddings) {
    if (const int segments = settings.count("type_vocab_size"); segments > 0) {
      segment_embeddings_ = weights.table("token_types", segments, width);
    }
    embedding_norm_ = loader.norm("token_embd_norm", width);
  }
  if (LayerInputs::size(loader) > 0) layer_inputs_.emplace(loader);
  if (loader.family.norm_placement != NormPlacement::kAfterSum)
    final_norm_ = loader.norm("output_norm", width);
}

Rows Transformer::embed(Step& step) {
  const Rows stream = step.scratch(width());
  const auto add = [&](const Matrix& table, const auto& index_of) {
    indexes_.clear();
    step.batch().for_each_row([&](const Batch::Sequence& sequence, int, int position) {
      indexes_.push_back(index_of(sequence, position));
    });
    step.ops.gather(stream, table, indexes_, 1, Write::kAdd);
  };
  step.ops.gather(stream, *embeddings_, step.batch().tokens, embedding_scale_, Write::kReplace);
  insert_images(step, stream, 0);
  if (segment_embeddings_) {
    add(*segment_embeddings_, [&](const Batch::Sequence& sequence, int position) {
      return segment_embeddings_->rows > 1 && sequence.second_segment > 0 &&
             position >= sequence.second_segment;
    });
  }
  if (position_embeddings_) {
    add(*position_embeddings_,
        [&](const Batch::Sequence&, int position) { return position_offset_ + position; });
  }
  if (embedding_norm_.width > 0) step.ops.norm(stream, stream, embedding_norm_, Write::kReplace);
  if (layer_inputs_) layer_inputs_->compute(step, stream);
  return stream;
}

std::optional<Rows> Transformer::forward(Step& step, const Batch& batch,
                                         const std::function<bool()>& wanted) {
  step.begin(batch, ropes_);
  const Rows stream = embed(step);
  for (size_t level = 1; const Block& block : blocks_) {
    if (!wanted()) return std::nullopt;
    for (const Branch& branch : block.branches) branch.forward(step, stream, stream, Write::kAdd);
    if (block.scale != 1) step.scale(step.fit(stream), block.scale);
    insert_images(step, stream, level++);
  }
  step.keep_outputs();
  return step.normalized(stream, final_norm_);
}

}  // namespace rushlight
