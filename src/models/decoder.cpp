#include "models/decoder.h"

#include "base/error.h"
#include "models/read_settings.h"

namespace rushlight {

Decoder::Outline Decoder::outline(const Checkpoint& checkpoint, Backend& backend, Quantize quantize) {
  return Decoder(checkpoint, backend, quantize, true).outline_;
}

Decoder::Decoder(const Checkpoint& checkpoint, Backend& backend, Quantize quantize, bool measure_only)
    : step_(backend) {
  about(checkpoint.path.string(), [&] {
    const Family& family = family_of(checkpoint);
    const Settings settings = read_settings(checkpoint, family);
    const int layers = settings.size("num_hidden_layers");
    ModelInfo& info = outline_.info = {.family = family.model_types[0],
                                       .layers = layers,
                                       .vocabulary_size = settings.size("vocab_size"),
                                       .context = settings.size("max_position_embeddings")};
    Weights weights(checkpoint, family, backend, {quantize, measure_only, layers}, info);
    Loader loader{family, checkpoint.format, backend, weights, settings};
    load_ends(loader);

    for (int layer = 0; layer < layers; ++layer) {
      weights.names().enter_layer(layer);
      loader.settings = layer_settings(settings, family, layer);
      blocks_.push_back({load_branches(loader),
                         weights.has("layer_output_scale") ? weights.values("layer_output_scale", 1)[0] : 1});
      weights.names().release_taken();
    }
    weights.names().require_all_taken(layers, settings.count("num_nextn_predict_layers"));

    for (const CacheShape::Group& group : loader.cache.groups) {
      info.kv_bytes_per_token += group.page_bytes / kPageTokens;
    }
    outline_.cache_shape = std::move(loader.cache);
    ropes_ = std::move(loader.ropes);
  });
}

// What comes before the first layer and after the last.
void Decoder::load_ends(Loader& loader) {
  const Settings& settings = loader.settings;
  Weights& weights = loader.weights;
  const int width = loader.width();
  const bool tied = settings.flag("tie_word_embeddings") && !weights.has("output");
  head_ = weights.linear(tied ? "token_embd" : "output", info().vocabulary_size, width);
  embeddings_ = tied ? head_.parts[0] : weights.table("token_embd", info().vocabulary_size, width);
  embedding_scale_ = settings.number("embedding_multiplier", 1);
  if (settings.flag("learned_positions")) {
    position_embeddings_ = weights.table("position_embd", info().context, width);
  }
  if (LayerInputs::size(loader) > 0) layer_inputs_.emplace(loader);

  final_norm_ = loader.norm("output_norm", width);
  head_.scale = 1 / settings.number("logits_scaling", 1);
  logit_cap_ = settings.number("final_logit_softcapping", 0);
  if (logit_cap_ > 0) {
    head_.scale /= logit_cap_;
    head_.activation = Activation::kTanh;
  }
}

Rows Decoder::embed(const Batch& batch) {
  const Rows stream = step_.scratch(embeddings_->columns);
  step_.ops.gather(stream, *embeddings_, batch.tokens, embedding_scale_, Write::kReplace);
  if (position_embeddings_) {
    positions_.clear();
    for (const Batch::Sequence& sequence : batch.sequences) {
      for (int index = 0; index < sequence.rows; ++index) {
        positions_.push_back(sequence.first_position + index);
      }
    }
    step_.ops.gather(stream, *position_embeddings_, positions_, 1, Write::kAdd);
  }
  if (layer_inputs_) layer_inputs_->compute(step_, stream);
  return stream;
}

std::optional<Rows> Decoder::forward(const Batch& batch, const std::function<bool()>& wanted) {
  Backend& ops = step_.ops;
  const auto scale = [&](Rows rows, float factor) {
    ops.gate(rows, rows, {}, Activation::kNone, factor, Write::kReplace);
  };
  step_.begin(batch, ropes_);
  const Rows stream = embed(batch);
  for (const Block& block : blocks_) {
    if (!wanted()) return std::nullopt;
    for (const Branch& branch : block.branches) branch.forward(step_, stream, stream, Write::kAdd);
    if (block.scale != 1) scale(step_.fit(stream), block.scale);
  }

  step_.keep_outputs();
  const Rows logits = step_.scratch(info().vocabulary_size);
  ops.linear(logits, step_.normalized(stream, final_norm_), head_, Write::kReplace);
  if (logit_cap_ > 0) scale(logits, logit_cap_);
  return ops.download(logits);
}

}  // namespace rushlight
