#include "rushlight/tokenizer.h"

#include "hub/resolve.h"
#include "text/tokenizer/pipeline.h"

namespace rushlight {

Tokenizer Tokenizer::load(const std::string& reference, const HubOptions& options) {
  return Tokenizer(TokenPipeline::load(resolve(reference, Need::kTokenizer, options)));
}

std::vector<Token> Tokenizer::encode(std::string_view text, bool add_special_tokens) const {
  return pipeline_->encode(text, add_special_tokens);
}

std::vector<std::vector<Token>> Tokenizer::encode_batch(const std::vector<std::string>& texts,
                                                        bool add_special_tokens) const {
  std::vector<std::vector<Token>> batch;
  batch.reserve(texts.size());
  for (const std::string& text : texts) batch.push_back(encode(text, add_special_tokens));
  return batch;
}

std::string Tokenizer::decode(std::span<const Token> ids, bool skip_special_tokens) const {
  return pipeline_->decode(ids, skip_special_tokens);
}

std::vector<CharacterSpan> Tokenizer::offsets(std::string_view text, bool add_special_tokens) const {
  return pipeline_->offsets(text, add_special_tokens);
}

size_t Tokenizer::size() const { return pipeline_->size(); }

std::string_view Tokenizer::spelling(Token id) const { return pipeline_->spelling(id); }

std::string_view Tokenizer::piece(Token id) const { return pipeline_->piece(id); }

std::optional<Token> Tokenizer::find(std::string_view spelling) const { return pipeline_->find(spelling); }

bool Tokenizer::is_added(Token id) const { return pipeline_->is_added(id); }

const std::map<std::string, Token>& Tokenizer::named_tokens() const { return pipeline_->named_tokens(); }

size_t Tokenizer::leading_special_tokens() const { return pipeline_->leading_special_tokens(); }

Json Tokenizer::stored_settings() const { return {to_json_text(pipeline_->stored_settings())}; }

}  // namespace rushlight
