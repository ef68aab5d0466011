#include "models/decoder.h"

#include "base/error.h"
#include "models/layers/loader.h"

namespace rushlight {

Decoder::Decoder(const Checkpoint& checkpoint, Backend& backend, Quantize quantize) : step_(backend) {
  about(checkpoint.path.string(), [&] { load(checkpoint, quantize); });
}

void Decoder::load(const Checkpoint& checkpoint, Quantize quantize) {
  const Family& family = family_of(checkpoint);
  const Settings settings = read_settings(checkpoint, family);
  Weights weights(checkpoint, family, step_.ops, quantize);
  Loader loader{family, checkpoint.format, step_.ops, weights, settings};
  const int width = loader.width();
  const int vocabulary = settings.size("vocab_size");
  info_.vocabulary_size = vocabulary;
  info_.context = settings.size("max_position_embeddings");
  if (const auto divisors = checkpoint.tensors.find("rope_freqs.weight");
      divisors != checkpoint.tensors.end()) {
    loader.rope_divisors = weights.take("rope_freqs", divisors->second.shape).to_floats();
  }

  const int layers = settings.size("num_hidden_layers");
  for (int layer = 0; layer < layers; ++layer) {
    weights.enter_layer(layer);
    loader.settings = settings.for_layer(layer);
    loader.last_layer = layer == layers - 1;
    branches_.push_back({.before = loader.norm("attn_norm", width), .layer = load_attention(loader)});
    branches_.push_back({.before = loader.norm("ffn_norm", width), .layer = load_mlp(loader)});
  }

  info_.products_per_token = weights.multiplied_weights();

  weights.enter_layer(std::nullopt);
  const bool tied = settings.flag("tie_word_embeddings") && !weights.has("output");
  embeddings_ = weights.matrix(weights.take("token_embd", {vocabulary, width}), tied);
  final_norm_ = loader.norm("output_norm", width);
  head_ = tied ? Linear{.parts = {embeddings_}} : weights.linear({{"output", vocabulary}}, width);
  weights.require_all_taken();

  info_.bytes_per_token = info_.weight_bytes = weights.resident_bytes();
  for (const CacheShape::Group& group : loader.cache.groups)
    info_.kv_bytes_per_token += group.page_bytes / kPageTokens;
  cache_shape_ = std::move(loader.cache);
  ropes_ = std::move(loader.ropes);
}

std::optional<Rows> Decoder::forward(const Batch& batch, const std::function<bool()>& wanted) {
  Backend& ops = step_.ops;
  step_.begin(batch, ropes_);
  Rows stream = step_.scratch(embeddings_->columns);
  ops.gather(stream, *embeddings_, batch.tokens, 1, Write::kReplace);
  for (const Branch& branch : branches_) {
    if (!wanted()) return std::nullopt;
    branch.forward(step_, stream, stream, Write::kAdd);
  }

  step_.keep_outputs();
  stream = step_.fit(stream);
  ops.norm(stream, stream, final_norm_, Write::kReplace);
  const Rows logits = step_.scratch(info_.vocabulary_size);
  ops.linear(logits, stream, head_, Write::kReplace);
  return ops.download(logits);
}

}  // namespace rushlight
