#include "text/tokenizer/pipeline.h"

#include <atomic>

#include "base/error.h"
#include "base/mapped_file.h"
#include "formats/gguf.h"

namespace rushlight {
namespace {

std::atomic<std::uint32_t> pipelines_made;

bool has_continuation_prefix(const json::object& model) {
  const char* usual = get_or<std::string>(model, "type", "") == "WordPiece" ? "##" : "";
  return !get_or<std::string>(model, "continuing_subword_prefix", usual).empty();
}

}  // namespace

std::shared_ptr<const TokenPipeline> TokenPipeline::load(const std::filesystem::path& path) {
  if (!std::filesystem::is_directory(path) && MappedFile(path).text().starts_with("GGUF")) {
    const GgufFile gguf = read_gguf(path);
    return about(path.string(), [&] { return from_gguf(gguf.metadata); });
  }
  return about(path.string(),
               [&] { return std::make_shared<TokenPipeline>(tokenization::blueprint_from_files(path)); });
}

std::shared_ptr<const TokenPipeline> TokenPipeline::from_gguf(const json::object& metadata) {
  return std::make_shared<TokenPipeline>(tokenization::blueprint_from_gguf(metadata));
}

TokenPipeline::TokenPipeline(tokenization::Blueprint blueprint)
    : serial_number_(++pipelines_made),
      vocabulary_(std::move(blueprint.vocabulary)),
      named_tokens_(std::move(blueprint.named_tokens)),
      stored_settings_(std::move(blueprint.stored_settings)),
      normalizer_(blueprint.description),
      raw_tokens_(blueprint.added_tokens, vocabulary_, nullptr),
      normalized_tokens_(blueprint.added_tokens, vocabulary_, &normalizer_),
      pre_tokenizer_(blueprint.description),
      model_(tokenization::SubwordModel::make(blueprint, vocabulary_)),
      post_processor_(blueprint.description, vocabulary_),
      detokenizer_(blueprint.description),
      marks_continuations_(has_continuation_prefix(blueprint.description["model"].as_object())) {
  if (size() == 0) fail("the vocabulary is empty");
  for (const auto& [id, token] : blueprint.added_tokens) {
    if (token.special) vocabulary_.make_control(id);
  }
  piece_starts_.resize(size() + 1);
  for (Token id = 0; id < vocabulary_.size(); ++id) {
    if (!spelling(id).empty()) pieces_ += detokenizer_.piece(written_form(id));
    piece_starts_[id + 1] = pieces_.size();
  }
}

std::string TokenPipeline::decode(std::span<const Token> ids, bool skip_special_tokens) const {
  std::vector<std::string> tokens;
  tokens.reserve(ids.size());
  for (const Token id : ids) {
    if (!spelling(id).empty() && !(skip_special_tokens && is_control(id)))
      tokens.emplace_back(written_form(id));
  }
  return detokenizer_.decode(std::move(tokens));
}

std::string_view TokenPipeline::piece(Token id) const {
  const size_t start = piece_starts_[checked(id)];
  return std::string_view(pieces_).substr(start, piece_starts_[id + 1] - start);
}

std::string_view TokenPipeline::written_form(Token id) const {
  const auto form = normalized_tokens_.normal_forms().find(id);
  return form == normalized_tokens_.normal_forms().end() ? spelling(id) : form->second;
}

Token TokenPipeline::checked(Token id) const {
  if (id < 0 || id >= vocabulary_.size())
    fail("token id {} is outside the vocabulary of {} tokens", id, size());
  return id;
}

}  // namespace rushlight
