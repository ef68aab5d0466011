#include "text/tokenizer/descriptions.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "text/tokenizer/characters.h"

namespace rushlight::tokenization {
namespace {

json::object step(std::string_view type, json::object settings = {}) {
  settings["type"] = type;
  return settings;
}

json::object sequence(std::string_view list_key, json::array steps) {
  if (steps.size() == 1) return std::move(steps[0].get_object());
  json::object settings;
  settings[list_key] = std::move(steps);
  return step("Sequence", std::move(settings));
}

json::object replace(std::string_view kind, std::string_view pattern, std::string_view content) {
  return step("Replace", {{"pattern", json::object{{kind, pattern}}}, {"content", content}});
}

// The patterns below are those in each model's own tokenizer.json.
constexpr std::string_view kContraction = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
constexpr std::string_view kSpaces = R"(\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kDigit = R"(\p{N})";
constexpr std::string_view kThreeDigits = R"(\p{N}{1,3})";
constexpr std::string_view kLineBreak = R"([\r\n])";
constexpr std::string_view kDeepSeekAsian = R"([\x{4E00}-\x{9FA5}\x{800}-\x{4E00}\x{AC00}-\x{D7FF}]+)";
constexpr std::string_view kDeepSeekLetters =
    R"(\s?[A-Za-z\x{B5}\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{1BA}\x{1BC}-\x{1BF}\x{1C4}-\x{293})"
    R"(\x{295}-\x{2AF}\x{370}-\x{373}\x{376}\x{377}\x{37B}-\x{37D}\x{37F}\x{386}\x{388}-\x{38A}\x{38C})"
    R"(\x{38E}-\x{3A1}\x{3A3}-\x{3F5}\x{3F7}-\x{481}\x{48A}-\x{52F}\x{531}-\x{556}\x{10A0}-\x{10C5})"
    R"(\x{13A0}-\x{13F5}\x{13F8}-\x{13FD}\x{1C90}-\x{1CBA}\x{1CBD}-\x{1CBF}\x{1D00}-\x{1D2B})"
    R"(\x{1D6B}-\x{1D77}\x{1D79}-\x{1D9A}\x{1E00}-\x{1F15}\x{1F18}-\x{1F1D}\x{1F20}-\x{1F45})"
    R"(\x{1F48}-\x{1F4D}\x{1F50}-\x{1F57}\x{1F59}\x{1F5B}\x{1F5D}\x{1F5F}-\x{1F7D}\x{1F80}-\x{1FB4})"
    R"(\x{1FB6}-\x{1FBC}\x{1FBE}\x{1FC2}-\x{1FC4}\x{1FC6}-\x{1FCC}\x{1FD0}-\x{1FD3}\x{1FD6}-\x{1FDB})"
    R"(\x{1FE0}-\x{1FEC}\x{1FF2}-\x{1FF4}\x{1FF6}-\x{1FFC}\x{2102}\x{2107}\x{210A}-\x{2113}\x{2115})"
    R"(\x{2119}-\x{211D}\x{2124}\x{2126}\x{2128}\x{212A}-\x{212D}\x{212F}-\x{2134}\x{2139})"
    R"(\x{213C}-\x{213F}\x{2145}-\x{2149}\x{214E}\x{2183}\x{2184}\x{2C00}-\x{2C7B}\x{2C7E}-\x{2CE4})"
    R"(\x{2CEB}-\x{2CEE}\x{2CF2}\x{2CF3}\x{A640}-\x{A66D}\x{A680}-\x{A69B}\x{A722}-\x{A76F})"
    R"(\x{A771}-\x{A787}\x{A78B}-\x{A78E}\x{AB70}-\x{ABBF}\x{FB00}-\x{FB06}\x{FB13}-\x{FB17})"
    R"(\x{FF21}-\x{FF3A}\x{FF41}-\x{FF5A}\x{10400}-\x{1044F}\x{104B0}-\x{104D3}\x{104D8}-\x{104FB})"
    R"(\x{10C80}-\x{10CB2}\x{10CC0}-\x{10CF2}\x{118A0}-\x{118DF}\x{1E900}-\x{1E943}]+)";
constexpr std::string_view kDeepSeekPunctuation =
    R"(\s?[!-/:-~\x{FF01}-\x{FF0F}\x{FF1A}-\x{FF5E}\x{2018}-\x{201F}\x{3000}-\x{3002}]+)";
constexpr std::string_view kDeepSeek3Asian = R"([\x{4E00}-\x{9FA5}\x{3040}-\x{30FF}]+)";
constexpr std::string_view kDeepSeek3Words =
    R"([!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|)";

// GPT-4's pattern, and those that follow it.
std::string words(std::string_view letters, std::string_view digits) {
  return fmt::format(R"({0}|[^\r\n\p{{L}}\p{{N}}]?[{1}]+|{2}| ?[^\s{1}\p{{N}}]+[\r\n]*|{3})", kContraction,
                     letters, digits, kSpaces);
}

// GPT-4o's, which also cuts where lower case turns to upper.
std::string cased_words(std::string_view ending, std::string_view digits) {
  return fmt::format(R"({0}{1}*{2}+{3}|{0}{1}+{2}*{3}|{4}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{5})",
                     R"([^\r\n\p{L}\p{N}]?)", R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])",
                     R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])", ending, digits, kSpaces);
}

struct ByteLevelKind {
  std::vector<std::string_view> names;
  std::vector<std::string_view> splits;  // Applied in turn.
  bool gpt2_split = false;               // After those.
  bool nfc = false;
  bool ignore_merges = false;
};

json::object describe(const ByteLevelKind& kind) {
  json::array steps;
  for (const std::string_view split : kind.splits) {
    steps.emplace_back(step("Split", {{"pattern", json::object{{"Regex", split}}}}));
  }
  steps.emplace_back(step("ByteLevel", {{"add_prefix_space", false}, {"use_regex", kind.gpt2_split}}));
  json::object description{{"pre_tokenizer", sequence("pretokenizers", std::move(steps))},
                           {"model", step("BPE", {{"ignore_merges", kind.ignore_merges}})},
                           {"decoder", step("ByteLevel")}};
  if (kind.nfc) description["normalizer"] = step("NFC");
  return description;
}

}  // namespace

json::object describe_byte_level(std::string_view name) {
  const std::string gpt4 = words(R"(\p{L})", kThreeDigits);
  const std::string qwen2 = words(R"(\p{L})", kDigit);
  const std::string qwen35 = words(R"(\p{L}\p{M})", kDigit);
  const std::string gpt4o = cased_words(fmt::format("{}?", kContraction), kThreeDigits);
  const std::string tekken = cased_words("", kDigit);
  const std::string deepseek3 = fmt::format("{}{}", kDeepSeek3Words, kSpaces);
  const ByteLevelKind kinds[] = {
      {.names = {"gpt-2", "phi-2", "granite-docling", "roberta-bpe", "jina-v2-code"}, .gpt2_split = true},
      {.names = {"mpt", "olmo"}, .gpt2_split = true, .nfc = true},
      {.names = {"smollm", "starcoder", "refact"}, .splits = {kDigit}, .gpt2_split = true},
      {.names = {"llama-bpe", "llama3", "llama-v3", "glm4", "glm5", "chatglm-bpe"},
       .splits = {gpt4},
       .ignore_merges = true},
      {.names = {"dbrx", "smaug-bpe"}, .splits = {gpt4}},
      {.names = {"qwen2", "deepseek-r1-qwen"}, .splits = {qwen2}, .nfc = true},
      {.names = {"qwen35"}, .splits = {qwen35}, .nfc = true},
      {.names = {"gpt-4o", "llama4"}, .splits = {gpt4o}, .ignore_merges = true},
      {.names = {"tekken", "pixtral"}, .splits = {tekken}, .ignore_merges = true},
      {.names = {"deepseek-coder"},
       .splits = {kLineBreak, R"(\s?\p{L}+)", R"(\s?\p{P}+)", kDeepSeekAsian, kDigit}},
      {.names = {"deepseek-llm"},
       .splits = {kLineBreak, kDeepSeekLetters, kDeepSeekPunctuation, R"(\s+$)", kDeepSeekAsian, kDigit}},
      {.names = {"deepseek-v3"}, .splits = {kThreeDigits, kDeepSeek3Asian, deepseek3}},
  };
  std::string known;
  for (const ByteLevelKind& kind : kinds) {
    if (std::ranges::count(kind.names, name) > 0) return describe(kind);
    for (const std::string_view other : kind.names) known.append(known.empty() ? "" : ", ").append(other);
  }
  fail("the pre-tokenizer \"{}\" is not supported; use the model's tokenizer.json, or one of {}", name,
       known);
}

json::object describe_bert() {
  return {{"normalizer", step("BertNormalizer")},
          {"pre_tokenizer", step("BertPreTokenizer")},
          {"model", step("WordPiece")},
          {"decoder", step("WordPiece", {{"prefix", "##"}})}};
}

json::object describe_sentencepiece(const SentencePieceOptions& options) {
  std::string_view scheme = options.prepend_scheme;
  if (scheme.empty() && options.is_unigram) scheme = options.adds_space ? "always" : "never";

  json::array normalizers;
  json::array pre_tokenizers;
  if (options.character_map) {
    normalizers.emplace_back(step("Precompiled", {{"precompiled_charsmap", *options.character_map}}));
  }
  if (options.squeezes_spaces && options.is_unigram && scheme == "always") {
    pre_tokenizers.emplace_back(step("WhitespaceSplit"));
  } else if (options.squeezes_spaces) {
    normalizers.emplace_back(replace("Regex", R"(\A +| +\z|(?<= ) +)", ""));
  }
  if (scheme.empty()) {
    if (options.adds_space) normalizers.emplace_back(step("Prepend", {{"prepend", kSpaceMark}}));
    normalizers.emplace_back(replace("String", " ", kSpaceMark));
  } else {
    pre_tokenizers.emplace_back(
        step("Metaspace",
             {{"replacement", kSpaceMark}, {"prepend_scheme", scheme}, {"split", options.is_unigram}}));
  }

  json::array decoders{replace("String", kSpaceMark, " "), step("ByteFallback"), step("Fuse")};
  if (scheme.empty() ? options.adds_space : scheme != "never") {
    decoders.emplace_back(step("Strip", {{"content", " "}, {"start", 1}, {"stop", 0}}));
  }
  return {
      {"normalizer", sequence("normalizers", std::move(normalizers))},
      {"pre_tokenizer", sequence("pretokenizers", std::move(pre_tokenizers))},
      {"model", step(options.is_unigram ? "Unigram" : "BPE", {{"byte_fallback", true}, {"fuse_unk", true}})},
      {"decoder", sequence("decoders", std::move(decoders))}};
}

}  // namespace rushlight::tokenization
