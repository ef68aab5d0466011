#include "rushlight/embedder.h"

#include <cmath>

#include "base/error.h"
#include "base/utf8.h"
#include "tasks/encoders/loaded.h"

namespace rushlight {
namespace {

using Loaded = EncoderModel::Loaded;

const std::string& prompt_for(const EncoderRecipe& recipe, const EmbedOptions& options) {
  if (options.prompt && options.prompt_name) fail("give either prompt or prompt_name, not both");
  if (options.prompt) {
    require_utf8(*options.prompt, "the prompt");
    return *options.prompt;
  }
  if (!options.prompt_name) return recipe.default_prompt;
  if (recipe.prompts.contains(*options.prompt_name)) return recipe.prompts.at(*options.prompt_name);
  std::string names;
  for (const auto& [name, text] : recipe.prompts) names.append(names.empty() ? "" : ", ").append(name);
  fail("the model has no prompt named \"{}\"; it has {}", *options.prompt_name, names);
}

Prepared prepare_prompted(const Loaded& model, const std::string& prompt, const std::string& text,
                          const LengthLimit& limit) {
  return prompt.empty() ? model.prepare(text, limit) : model.prepare(prompt + text, limit);
}

void normalize(std::span<float> vector) {
  double squares = 0;
  for (const double value : vector) squares += value * value;
  const double length = std::max(std::sqrt(squares), 1e-12);
  for (float& value : vector) value = static_cast<float>(value / length);
}

// `work` lacks only its `deliver`. Pooling starts at `first_pooled`, if a text goes on that far.
Embeddings pool(Loaded& model, EncoderWork work, size_t first_pooled, const EmbedOptions& options,
                const Poll& poll) {
  const int most = options.project ? model.outline.outputs : model.outline.width;
  const int dimensions = options.dimensions.value_or(options.project ? model.dimensions() : most);
  if (dimensions < 1 || dimensions > most) fail("dimensions must be from 1 to {}, not {}", most, dimensions);
  work.prepare = [&, prepare = std::move(work.prepare)](size_t index) {
    Prepared text = prepare(index);
    EncoderInput& input = text.windows[0];
    input.pooling = options.pooling.value_or(model.recipe.pooling);
    input.projects = options.project;
    input.first_pooled = static_cast<int>(std::min(first_pooled, input.tokens.size() - 1));
    return text;
  };
  std::vector<float> values;
  values.reserve(work.count * dimensions);
  work.deliver = [&](size_t, size_t, std::span<float> row) {
    row = row.first(dimensions);
    if (options.normalize.value_or(model.recipe.normalizes)) normalize(row);
    values.insert(values.end(), row.begin(), row.end());
  };
  InputReport report = model.run(work, poll);
  return {std::move(report), std::move(values), dimensions};
}

}  // namespace

Embedder Embedder::load(const std::string& reference, const LoadOptions& options) {
  return Embedder(Loaded::load(reference, options, ModelKind::kEmbedder));
}

Embeddings Embedder::embed(const std::vector<std::string>& texts, const EmbedOptions& options,
                           const Poll& poll) const {
  const LengthLimit limit = loaded_->limit(options);
  const std::string& prompt = prompt_for(loaded_->recipe, options);
  size_t first_pooled = 0;
  if (!prompt.empty() && !loaded_->recipe.pools_prompt) {
    if (options.pooling.value_or(loaded_->recipe.pooling) == Pooling::kFirst) {
      fail("a prompt is not supported where first-token pooling has include_prompt off");
    }
    const TokenPipeline& tokenizer = *loaded_->tokenizer;
    first_pooled =
        tokenizer.special_tokens().before().size() + tokenizer.encode_start(prompt, limit.tokens).size();
  }
  return pool(
      *loaded_,
      {.count = texts.size(),
       .bytes = [&](size_t index) { return limit.bytes_read(prompt.size() + texts[index].size()); },
       .prepare = [&](size_t index) { return prepare_prompted(*loaded_, prompt, texts[index], limit); }},
      first_pooled, options, poll);
}

Embeddings Embedder::embed_ids(const std::vector<std::vector<Token>>& texts, const EmbedOptions& options,
                               const Poll& poll) const {
  if (options.prompt || options.prompt_name) fail("a prompt cannot be put before token ids");
  const LengthLimit limit = loaded_->limit(options);
  const auto prepare = [&](size_t index) -> Prepared {
    const std::span<const Token> ids = texts[index];
    if (ids.size() <= limit.tokens) return {{EncoderInput{texts[index]}}};
    limit.allow_cut("the text");
    // The special tokens stay, as when text is cut.
    const tokenization::PostProcessor& special = loaded_->tokenizer->special_tokens();
    const size_t last = limit.cuts_start ? limit.tokens - special.before().size() : special.after().size();
    return {{EncoderInput{joined({ids.first(limit.tokens - last), ids.last(last)})}}, true};
  };
  return pool(*loaded_,
              {.count = texts.size(),
               .bytes = [&](size_t index) { return std::min(texts[index].size(), limit.tokens); },
               .prepare = prepare},
              0, options, poll);
}

Embeddings Embedder::embed_tokens(const std::string& text, const EmbedOptions& options,
                                  const Poll& poll) const {
  if (options.dimensions || options.pooling || options.normalize.value_or(false)) {
    fail("dimensions, pooling and normalize do not apply to the vectors of tokens");
  }
  const LengthLimit limit = loaded_->limit(options);
  const std::string& prompt = prompt_for(loaded_->recipe, options);
  std::vector<float> values;
  InputReport report = loaded_->run(
      {.count = 1,
       .bytes = [&](size_t) { return text.size(); },
       .prepare = [&](size_t) { return prepare_prompted(*loaded_, prompt, text, limit); },
       .deliver = [&](size_t, size_t, std::span<float> rows) { values.assign(rows.begin(), rows.end()); }},
      poll);
  return {std::move(report), std::move(values), loaded_->outline.width};
}

int Embedder::dimensions() const { return loaded_->dimensions(); }
const std::map<std::string, std::string>& Embedder::prompts() const { return loaded_->recipe.prompts; }

}  // namespace rushlight
