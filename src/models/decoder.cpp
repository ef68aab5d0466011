#include "models/decoder.h"

#include "base/error.h"

namespace rushlight {

Decoder::Outline Decoder::outline(const Checkpoint& checkpoint, Backend& backend, Quantize quantize) {
  const Decoder decoder(checkpoint, backend, quantize, true);
  return {decoder.info(), decoder.cache_shape(), decoder.body_.width()};
}

Decoder::Decoder(const Checkpoint& checkpoint, Backend& backend, Quantize quantize, bool measure_only)
    : step_(backend),
      body_(checkpoint, backend, {quantize, measure_only}, [this](Loader& loader) { load_head(loader); }) {}

void Decoder::load_head(Loader& loader) {
  const Settings& settings = loader.settings;
  if (!settings.flag("is_causal")) fail("this model attends in both directions, so it cannot generate text");
  const bool tied = settings.flag("tie_word_embeddings") && !loader.weights.has("output");
  head_ = loader.weights.linear(tied ? "token_embd" : "output", settings.size("vocab_size"), loader.width());
  if (tied) loader.tied_embeddings = head_.parts[0];
  head_.scale = 1 / settings.number("logits_scaling", 1);
  logit_cap_ = settings.number("final_logit_softcapping", 0);
  if (logit_cap_ > 0) {
    head_.scale /= logit_cap_;
    head_.activation = Activation::kTanh;
  }
}

std::optional<Rows> Decoder::forward(const Batch& batch, const std::function<bool()>& wanted) {
  const std::optional<Rows> hidden = body_.forward(step_, batch, wanted);
  if (!hidden) return std::nullopt;
  const Rows logits = step_.projected(*hidden, head_);
  if (logit_cap_ > 0) step_.scale(logits, logit_cap_);
  return step_.ops.download(logits);
}

}  // namespace rushlight
