#include "base/error.h"
#include "text/tokenizer/blueprint.h"
#include "text/tokenizer/characters.h"
#include "text/tokenizer/descriptions.h"

namespace rushlight::tokenization {
namespace {

// GGUF takes these from SentencePiece.
enum TokenType { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };

std::string key(std::string_view name) { return fmt::format("tokenizer.ggml.{}", name); }

// A list with an element for each token, or an empty one if the file has none.
template <class T>
std::vector<T> per_token(const json::object& metadata, std::string_view name, size_t tokens) {
  std::optional<std::vector<T>> values = get_optional<std::vector<T>>(metadata, key(name));
  if (values && values->size() != tokens)
    fail("{} has {} entries for {} tokens", key(name), values->size(), tokens);
  return std::move(values).value_or(std::vector<T>());
}

// GGUF marks the WordPiece tokens that open a word, where BERT marks those that do not.
std::string bert_spelling(std::string_view token) {
  if (token.starts_with(kSpaceMark)) return std::string(token.substr(kSpaceMark.size()));
  return fmt::format("{}{}", token.starts_with('[') && token.ends_with(']') ? "" : "##", token);
}

void read_tokens(const json::object& metadata, bool is_bert, Blueprint& blueprint) {
  const json::array& tokens = as_array(require(metadata, key("tokens")), key("tokens"));
  const auto types = per_token<int>(metadata, "token_type", tokens.size());
  blueprint.scores = per_token<double>(metadata, "scores", tokens.size());
  blueprint.vocabulary.reserve(tokens.size());
  for (Token id = 0; id < std::ssize(tokens); ++id) {
    if (!tokens[id].is_string())
      fail("{} must hold strings, not {:.60}", key("tokens"), to_json_text(tokens[id]));
    const std::string_view token = tokens[id].get_string();
    const int type = types.empty() ? kNormal : types[id];
    const bool special = type == kControl || type == kUnknown;
    if (is_bert && !special) {
      blueprint.vocabulary.add(id, bert_spelling(token));
    } else {
      blueprint.vocabulary.add(id, token, /*learned=*/type != kUnused && type != kByte);
    }
    if (special || type == kUserDefined) blueprint.added_tokens[id] = {.special = special};
  }
}

void read_names(const json::object& metadata, std::string_view model, Blueprint& blueprint) {
  const bool is_bert = model == "bert";
  const auto name = [&](const std::string& role, std::string_view gguf_role,
                        std::string_view usual_spelling) {
    std::optional<Token> id = get_optional<Token>(metadata, key(fmt::format("{}_token_id", gguf_role)));
    if (!id && model != "gpt2") id = blueprint.vocabulary.find(usual_spelling);
    if (!id) return;
    if (*id < 0 || *id >= blueprint.vocabulary.size()) {
      fail("the {} has id {}, outside the vocabulary of {} tokens", role, *id, blueprint.vocabulary.size());
    }
    blueprint.named_tokens[role] = *id;
    // Older files call even the end of a turn user-defined, which would let a message forge it.
    if (blueprint.added_tokens.contains(*id)) blueprint.added_tokens[*id].special = true;
  };
  name("bos_token", "bos", is_bert ? "[CLS]" : "<s>");
  name("eos_token", "eos", is_bert ? "" : "</s>");
  name("unk_token", "unknown", is_bert ? "[UNK]" : "<unk>");
  name("pad_token", "padding", is_bert ? "[PAD]" : "");
  name("sep_token", "seperator", is_bert ? "[SEP]" : "");  // Sic.
  name("cls_token", "cls", is_bert ? "[CLS]" : "");
  name("mask_token", "mask", is_bert ? "[MASK]" : "");
  name("eot_token", "eot", "");
  name("eom_token", "eom", "");
}

json::object describe(const json::object& metadata, std::string_view model) {
  if (model == "gpt2") {
    const auto pre = get_optional<std::string>(metadata, key("pre"));
    if (!pre)
      fail(
          "{} is missing, so how words are cut is unknown; convert the model again, or use its "
          "tokenizer.json",
          key("pre"));
    json::object description = describe_byte_level(*pre);
    if (get_or(metadata, key("normalizer.nfc"), false))
      description["normalizer"] = json::object{{"type", "NFC"}};
    return description;
  }
  if (model == "bert") {
    json::object description = describe_bert();
    for (const std::string_view setting : {"lowercase", "strip_accents"}) {
      const auto value = get_optional<bool>(metadata, key(fmt::format("normalizer.{}", setting)));
      if (value) description["normalizer"].get_object()[setting] = *value;
    }
    return description;
  }
  if (model != "llama" && model != "t5" && model != "gemma4") {
    fail("the tokenizer model \"{}\" is not supported; gpt2, llama, gemma4, bert and t5 are", model);
  }
  const auto scheme = get_or<std::string>(metadata, key("metaspace.prepend_scheme"), "");
  return describe_sentencepiece({.is_unigram = model == "t5",
                                 .character_map = find(metadata, key("precompiled_charsmap")),
                                 .squeezes_spaces = get_or(metadata, key("remove_extra_whitespaces"), false),
                                 .adds_space = get_or(metadata, key("add_space_prefix"), model != "gemma4"),
                                 .prepend_scheme = scheme});
}

// GGUF has no place to say that Phi-3's chat markers swallow the white space after them.
void restore_phi3_markers(Blueprint& blueprint) {
  for (auto& [id, token] : blueprint.added_tokens) {
    const std::string_view spelling = blueprint.vocabulary.spelling(id);
    token.rstrip = spelling != "<unk>" && spelling != "<s>" && spelling != "<|endoftext|>";
  }
}

void add_special_tokens(const json::object& metadata, std::string_view model, Blueprint& blueprint) {
  if (model == "bert") return blueprint.surround_with("bos_token", "sep_token");
  const auto pre = get_or<std::string>(metadata, key("pre"), "");
  const bool usually_has_bos = model == "llama" || pre == "llama-bpe" || pre == "llama3" ||
                               pre == "llama-v3" || pre == "tekken" || pre == "pixtral";
  // Gemma 4 needs its first token, and early files of it say otherwise.
  const bool bos = model == "gemma4" || get_or(metadata, key("add_bos_token"), usually_has_bos);
  const bool eos = get_or(metadata, key("add_eos_token"), model == "t5");
  blueprint.surround_with(bos ? "bos_token" : "", eos ? "eos_token" : "");
}

}  // namespace

Blueprint blueprint_from_gguf(const json::object& metadata) {
  const auto model = get<std::string>(metadata, key("model"));
  Blueprint blueprint{.description = describe(metadata, model)};
  read_tokens(metadata, model == "bert", blueprint);
  read_names(metadata, model, blueprint);
  add_special_tokens(metadata, model, blueprint);
  if (model == "gpt2" || model == "gemma4") {
    const json::array& merges = as_array(require(metadata, key("merges")), key("merges"));
    blueprint.merges = {std::shared_ptr<void>(), &merges};
  }
  if (model != "gpt2" && blueprint.named_tokens.contains("unk_token")) {
    blueprint.description["model"].get_object()["unk_id"] = blueprint.named_tokens["unk_token"];
  }
  if (model == "llama" && get_or<std::string>(metadata, "general.architecture", "") == "phi3") {
    restore_phi3_markers(blueprint);
  }
  return blueprint;
}

}  // namespace rushlight::tokenization
