// Embeddings, reranking, classes and entities.

#include <openssl/evp.h>

#include "call.h"
#include "schema.h"

namespace rushlight::server {
namespace {

// The request's options for its model, over that model's defaults.
json::object options_of(Call& call) {
  json::object options = take_fields(call.body, to_string(call.served().kind));
  const bool has_prompt = options.contains("prompt") || options.contains("prompt_name");
  for (const auto& [name, value] : call.served().defaults) {
    if (!has_prompt || !name.starts_with("prompt")) options.emplace(name, value);
  }
  return options;
}

void respond_with_report(Call& call, json::object answer, const InputReport& report) {
  call.count({.prompt_tokens = static_cast<int>(report.tokens)});
  answer["model"] = call.served().name;
  answer["usage"] = {{"prompt_tokens", report.tokens}, {"total_tokens", report.tokens}};
  answer["truncated"] = json::array(report.truncated.begin(), report.truncated.end());
  call.respond(answer);
}

json::object list_of(json::array data) { return {{"object", "list"}, {"data", std::move(data)}}; }

// Of little-endian 32-bit floats.
std::string base64_of(std::span<const float> values) {
  std::string text(4 * ((values.size_bytes() + 2) / 3), '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(values.data()),
                  static_cast<int>(values.size_bytes()));
  return text;
}

template <class Input>
std::vector<Input> all_as(std::vector<Prompt> inputs) {
  std::vector<Input> all;
  all.reserve(inputs.size());
  for (Prompt& input : inputs) all.push_back(std::get<Input>(std::move(input)));
  return all;
}

void cut_to_tokens(std::string& text, const Tokenizer& tokenizer, size_t tokens) {
  const std::vector<CharacterSpan> spans = tokenizer.offsets(text, false);
  if (spans.size() <= tokens) return;
  size_t characters_left = spans[tokens - 1].end + 1;
  const auto is_end = [&](unsigned char byte) { return (byte & 0xC0) != 0x80 && --characters_left == 0; };
  text.erase(std::find_if(text.begin(), text.end(), std::ref(is_end)), text.end());
}

}  // namespace

void embed(Call& call) {
  const auto& model = call.acquire<Embedder>();
  const auto options = EmbedOptions::from_json(to_text(options_of(call)));
  std::vector<Prompt> inputs = texts_or_tokens(call.body, "input");
  const Embeddings vectors =
      std::holds_alternative<std::string>(inputs[0])
          ? model.embed(all_as<std::string>(std::move(inputs)), options, call.poll())
          : model.embed_ids(all_as<std::vector<Token>>(std::move(inputs)), options, call.poll());
  const bool packed = get_or<std::string>(call.body, "encoding_format", "float") == "base64";
  json::array data;
  for (size_t index = 0; index < vectors.size(); ++index) {
    const std::span<const float> row = vectors[index];
    json::value values =
        packed ? json::value(base64_of(row)) : json::value(json::array(row.begin(), row.end()));
    data.push_back(json::object{{"object", "embedding"}, {"index", index}, {"embedding", std::move(values)}});
  }
  respond_with_report(call, list_of(std::move(data)), vectors);
}

void rerank(Call& call) {
  const auto& model = call.acquire<Reranker>();
  json::object options = options_of(call);
  options.emplace("sigmoid", true);  // A relevance_score is from 0 to 1.
  const json::array& given = array_at(call.body, "documents");
  const auto text_of = [&](size_t index) -> const json::value& {
    return given[index].is_object() ? given[index].at("text") : given[index];
  };
  std::vector<std::string> documents;
  for (size_t index = 0; index < given.size(); ++index) {
    std::string& text = documents.emplace_back(text_of(index).get_string());
    if (const int tokens = get_or(call.body, "max_tokens_per_doc", 0))
      cut_to_tokens(text, model.tokenizer(), tokens);
  }
  const Ranking ranking = model.rank(get<std::string>(call.body, "query"), documents,
                                     RerankOptions::from_json(to_text(options)), call.poll());
  json::array results;
  for (const auto& [index, score] : ranking.entries) {
    json::object result = {{"index", index}, {"relevance_score", score}};
    if (get_or(call.body, "return_documents", false))
      result["document"] = json::object{{"text", text_of(index)}};
    results.push_back(std::move(result));
  }
  respond_with_report(call, {{"id", fresh_id("rerank-")}, {"results", std::move(results)}}, ranking);
}

void classify(Call& call) {
  const auto& model = call.acquire<Classifier>();
  const Classifications found =
      model.classify(get<std::vector<std::string>>(call.body, "input"),
                     ClassifyOptions::from_json(to_text(options_of(call))), call.poll());
  json::array data;
  for (const std::vector<LabelScore>& scores : found.labels) {
    json::array labels;
    for (const auto& [label, score] : scores)
      labels.push_back(json::object{{"label", label}, {"score", score}});
    data.push_back(json::object{{"index", data.size()}, {"labels", std::move(labels)}});
  }
  respond_with_report(call, list_of(std::move(data)), found);
}

void find_entities(Call& call) {
  const auto& model = call.acquire<Tagger>();
  const TagOptions options{.threshold = get_or(options_of(call), "threshold", 0.0F)};
  json::array data;
  for (const auto& found :
       model.entities_batch(get<std::vector<std::string>>(call.body, "input"), options, call.poll())) {
    json::array entities;
    for (const Entity& entity : found) {
      entities.push_back(json::object{{"text", entity.text},
                                      {"label", entity.label},
                                      {"start", entity.start},
                                      {"end", entity.end},
                                      {"score", entity.score}});
    }
    data.push_back(json::object{{"index", data.size()}, {"entities", std::move(entities)}});
  }
  json::object answer = list_of(std::move(data));
  answer["model"] = call.served().name;
  call.respond(answer);
}

}  // namespace rushlight::server
