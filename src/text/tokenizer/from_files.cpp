#include <boost/json/monotonic_resource.hpp>

#include "base/error.h"
#include "base/mapped_file.h"
#include "text/tokenizer/blueprint.h"
#include "text/tokenizer/characters.h"
#include "text/tokenizer/descriptions.h"
#include "text/tokenizer/tokenizer_config.h"

namespace rushlight::tokenization {
namespace {

namespace fs = std::filesystem;

// Calls `visit` with each line, less the white space at its end.
template <class Visit>
void for_each_line(const fs::path& path, Visit&& visit) {
  const std::string text = read_text_file(path);
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    visit(line.substr(0, line.size() - trailing_space(line)));
  }
}

void read_ids(const json::object& ids, Vocabulary& vocabulary) {
  vocabulary.reserve(ids.size());
  for (const auto& [spelling, value] : ids) {
    Token id = 0;
    convert(value, "a token's id", id);
    vocabulary.add(id, spelling);
  }
}

void read_scored_tokens(const json::array& tokens, Blueprint& blueprint) {
  blueprint.vocabulary.reserve(tokens.size());
  for (const json::value& entry : tokens) {
    const json::array& pair = as_array(entry, "a scored token");
    if (pair.size() != 2 || !pair[0].is_string())
      fail("expected a token and its score, not {:.60}", to_json_text(entry));
    blueprint.vocabulary.add(blueprint.scores.size(), pair[0].get_string());
    convert(pair[1], "a token's score", blueprint.scores.emplace_back());
  }
}

// Early files do not say.
std::string_view model_type_of(const json::object& model) {
  if (model.contains("merges")) return "BPE";
  if (model.contains("unk_id")) return "Unigram";
  return model.contains("max_input_chars_per_word") ? "WordPiece" : "WordLevel";
}

Blueprint read_tokenizer_json(const fs::path& path) {
  const auto document =
      std::make_shared<const json::value>(parse_json(read_text_file(path), path.filename().string(),
                                                     json::make_shared_resource<json::monotonic_resource>()));
  const json::object& root = as_object(*document, "a tokenizer");
  const json::object& model = as_object(require(root, "model"), "model");

  Blueprint blueprint;
  for (const std::string_view stage : {"normalizer", "pre_tokenizer", "post_processor", "decoder"}) {
    if (const json::value* steps = find(root, stage)) blueprint.description[stage] = *steps;
  }
  for (const std::string_view key : {"padding", "truncation"}) {
    if (const json::value* setting = find(root, key)) blueprint.stored_settings[key] = *setting;
  }
  json::object& settings = blueprint.description["model"].emplace_object();
  settings["type"] = model_type_of(model);
  for (const auto& [key, value] : model) {
    if (key != "vocab" && key != "merges") settings[key] = value;
  }
  if (const json::value& tokens = require(model, "vocab"); tokens.is_array()) {
    read_scored_tokens(tokens.get_array(), blueprint);
  } else {
    read_ids(as_object(tokens, "vocab"), blueprint.vocabulary);
  }
  if (const json::value* merges = find(model, "merges"))
    blueprint.merges = {document, &as_array(*merges, "merges")};
  if (const json::value* tokens = find(root, "added_tokens")) {
    for (const json::value& entry : as_array(*tokens, "added_tokens")) {
      const json::object& token = as_object(entry, "an added token");
      blueprint.add_token(token, get<Token>(token, "id"));
    }
  }
  return blueprint;
}

// The older formats leave their special tokens to the configuration.
void add_bos_and_eos(const TokenizerConfig& config, Blueprint& blueprint) {
  blueprint.surround_with(config.flag("add_bos_token", false) ? "bos_token" : "",
                          config.flag("add_eos_token", config.is_family("t5")) ? "eos_token" : "");
}

Blueprint read_sentencepiece(const fs::path& path) {
  const TokenizerConfig config(path.parent_path());
  if (config.is_family("roberta")) fail("XLM-RoBERTa renumbers this file's tokens; use its tokenizer.json");
  Blueprint blueprint = blueprint_from_gguf(read_sentencepiece_model(MappedFile(path).text()));
  config.apply(blueprint);
  add_bos_and_eos(config, blueprint);
  return blueprint;
}

Blueprint read_wordpiece(const fs::path& path) {
  Blueprint blueprint{.description = describe_bert()};
  for_each_line(path, [&, id = Token{0}](std::string_view line) mutable {
    if (!line.empty()) blueprint.vocabulary.add(id, line);
    ++id;
  });
  TokenizerConfig(path.parent_path(), "bert").apply(blueprint);
  if (!blueprint.named_tokens.contains("unk_token"))
    fail("a WordPiece vocabulary needs an unknown token, such as [UNK]");
  blueprint.description["model"].get_object()["unk_id"] = blueprint.named_tokens["unk_token"];
  blueprint.surround_with("cls_token", "sep_token");
  return blueprint;
}

Blueprint read_byte_level(const fs::path& path) {
  const TokenizerConfig config(path.parent_path(), "gpt2");
  if (!config.is_family("gpt2") && !config.is_family("roberta") && !config.is_family("qwen2")) {
    fail(
        "vocab.json is enough for GPT-2's, RoBERTa's and Qwen2's tokenizers; this one needs its "
        "tokenizer.json");
  }
  Blueprint blueprint{.description = describe_byte_level(config.is_family("qwen2") ? "qwen2" : "gpt-2")};
  read_ids(read_json_object(path), blueprint.vocabulary);
  json::array merges;
  for_each_line(path.parent_path() / "merges.txt", [&](std::string_view line) {
    if (!line.empty() && !line.starts_with("#version")) merges.emplace_back(line);
  });
  blueprint.merges = std::make_shared<json::array>(std::move(merges));
  config.apply(blueprint);
  if (!config.is_family("roberta")) {
    add_bos_and_eos(config, blueprint);
    return blueprint;
  }
  blueprint.surround_with("cls_token", "sep_token");
  json::value& processor = blueprint.description["post_processor"];
  const json::object trim{{"type", "ByteLevel"},
                          {"add_prefix_space", config.flag("add_prefix_space", false)}};
  processor = json::object{{"type", "Sequence"}, {"processors", json::array{trim, processor}}};
  return blueprint;
}

Blueprint read_file(const fs::path& path) {
  if (path.filename() == "vocab.json") return read_byte_level(path);
  if (path.extension() == ".txt") return read_wordpiece(path);
  if (path.extension() == ".model") return read_sentencepiece(path);
  return read_tokenizer_json(path);
}

}  // namespace

Blueprint blueprint_from_files(const fs::path& path) {
  if (!fs::is_directory(path)) return read_file(path);
  if (fs::exists(path / "tokenizer.json")) {
    Blueprint blueprint = read_tokenizer_json(path / "tokenizer.json");
    TokenizerConfig(path).apply(blueprint);
    return blueprint;
  }
  for (const char* name : {"tokenizer.model", "spiece.model", "vocab.json", "vocab.txt"}) {
    if (fs::exists(path / name)) return about(name, [&] { return read_file(path / name); });
  }
  fail("found no tokenizer: wanted tokenizer.json, tokenizer.model, spiece.model, vocab.json or vocab.txt");
}

}  // namespace rushlight::tokenization
