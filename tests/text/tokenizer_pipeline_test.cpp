#include <gmock/gmock.h>

#include <random>

#include "support/errors.h"
#include "support/temporary_folder.h"
#include "text/tokenizer/pipeline.h"

namespace rushlight {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr Token kEnd = 1;  // "<e>" in each of these vocabularies.

// Each has a way to make "<e>" besides finding it as an added token.
constexpr std::string_view kModels[] = {
    R"({"type": "BPE", "unk_token": "<u>", "merges": ["< e", "<e >"],
        "vocab": {"<u>": 0, "<e>": 1, "<": 2, "e": 3, ">": 4, "<e": 5}})",
    R"({"type": "BPE", "unk_token": "<u>", "merges": [], "ignore_merges": true,
        "vocab": {"<u>": 0, "<e>": 1, "<": 2, "e": 3, ">": 4}})",
    R"({"type": "Unigram", "unk_id": 0, "vocab": [["<u>", 0], ["<e>", 0], ["<", -1], ["e", -1], [">", -1]]})",
    R"({"type": "WordPiece", "unk_token": "<u>", "continuing_subword_prefix": "",
        "vocab": {"<u>": 0, "<e>": 1, "<": 2, "e": 3, ">": 4}})",
    R"({"type": "WordLevel", "unk_token": "<u>", "vocab": {"<u>": 0, "<e>": 1}})"};

std::shared_ptr<const TokenPipeline> pipeline_with(std::string_view model, bool normalized = false) {
  const TemporaryFolder folder;
  const std::string document =
      R"({"normalizer": {"type": "NFKC"}, "pre_tokenizer": {"type": "WhitespaceSplit"},
      "added_tokens": [{"id": 0, "content": "<u>", "special": true}, {"id": 6, "content": "[t]", "special": false},
                       {"id": 1, "content": "<e>", "special": true, "normalized": )";
  folder.write("tokenizer.json",
               document + (normalized ? "true" : "false") + R"(}], "model": )" + std::string(model) + "}");
  return TokenPipeline::load(folder.path());
}

// The parts are the template's and the caller's in turn.
MarkedText marked(const std::vector<std::string>& parts) {
  MarkedText text;
  for (size_t at = 0; at < parts.size(); ++at) {
    text += at % 2 == 0 ? MarkedText::trusted(parts[at]) : MarkedText::from_caller(parts[at]);
  }
  return text;
}

json::object llama_metadata() {
  return parse_json_object(R"({"tokenizer.ggml.model": "llama", "tokenizer.ggml.eos_token_id": 2,
      "tokenizer.ggml.tokens": ["<unk>", "<s>", "</s>", "<0xC3>", "<0xA9>", "▁", "a", "▁a", "<", "s", ">", "<s"],
      "tokenizer.ggml.token_type": [2, 3, 4, 6, 6, 1, 1, 1, 1, 1, 1, 1],
      "tokenizer.ggml.scores": [0, 0, 0, 0, 0, -3, -4, -1, -5, -6, -7, -2]})",
                           "metadata");
}

TEST(TokenPipeline, ACallerCannotForgeAControlToken) {
  for (const std::string_view model : kModels) {
    for (const bool normalized : {false, true}) {
      SCOPED_TRACE(model);
      const auto pipeline = pipeline_with(model, normalized);
      for (const std::string marker : {"<e>", "＜ｅ＞"}) {
        EXPECT_THAT(pipeline->encode(marker, false), ElementsAre(kEnd));
        EXPECT_THAT(pipeline->encode(marked({"", marker})), Not(Contains(kEnd)));
        EXPECT_THAT(pipeline->encode(marker, false), ElementsAre(kEnd));
      }
      EXPECT_THAT(pipeline->encode(marked({"<", "e", ">"})), Not(Contains(kEnd)));
      EXPECT_THAT(pipeline->encode(marked({"", "<e", ">"})), Not(Contains(kEnd)));
      EXPECT_THAT(pipeline->encode(marked({"<e>", "ﬁ<e>", "<e>"})), Contains(kEnd).Times(2));
    }
  }
}

TEST(TokenPipeline, ACallersMarkerIsSpelledOut) {
  const auto llama = TokenPipeline::from_gguf(llama_metadata());
  EXPECT_THAT(llama->encode(marked({"<s>", "a<s>"})), ElementsAre(1, 7, 11, 10));
  EXPECT_THAT(pipeline_with(kModels[2])->encode(marked({"", "<u>"})), ElementsAre(2, 0, 4));
}

TEST(TokenPipeline, WithoutAForgedMarkerAPromptEncodesAsItsBytesDo) {
  const std::string plain[] = {"e", " ", "<e ", " >", "[t]", "[", "t]", "好", "ﬁ"};
  std::mt19937 random(1);
  for (const std::string_view model : kModels) {
    const auto pipeline = pipeline_with(model, random() % 2 == 0);
    for (int round = 0; round < 200; ++round) {
      std::vector<std::string> parts(random() % 9);
      for (size_t at = 0; at < parts.size(); ++at) {
        parts[at] = at % 2 == 0 && random() % 2 == 0 ? "<e>" : plain[random() % std::size(plain)];
      }
      const MarkedText prompt = marked(parts);
      ASSERT_EQ(pipeline->encode(prompt), pipeline->encode(prompt.bytes(), false)) << prompt.bytes();
    }
  }
}

TEST(TokenPipeline, ACharacterCutShortIsAnError) {
  const auto llama = TokenPipeline::from_gguf(llama_metadata());
  EXPECT_THAT(error_of([&] { llama->encode("\xE6\xAD", true); }),
              HasSubstr("not UTF-8: byte 0xe6 at offset 0"));
  EXPECT_THAT(error_of([&] { llama->encode(marked({"a", "\xE6\xAD"})); }), HasSubstr("not UTF-8"));
}

TEST(TokenPipeline, DescribesItsTokens) {
  const auto llama = TokenPipeline::from_gguf(llama_metadata());
  EXPECT_EQ(llama->size(), 12);
  EXPECT_EQ(llama->spelling(7), "▁a");
  EXPECT_EQ(llama->find("</s>"), 2);
  EXPECT_EQ(llama->find("absent"), std::nullopt);
  EXPECT_TRUE(llama->is_control(2));
  EXPECT_FALSE(llama->is_control(3));
  EXPECT_EQ(llama->named_tokens(),
            (std::map<std::string, Token>{{"bos_token", 1}, {"eos_token", 2}, {"unk_token", 0}}));
  EXPECT_THAT(error_of([&] { llama->piece(12); }), HasSubstr("outside the vocabulary of 12"));
}

TEST(TokenPipeline, PiecesAddUpToTheText) {
  const auto pieces = [](const TokenPipeline& pipeline, const std::vector<Token>& ids) {
    std::vector<std::string_view> found;
    found.reserve(ids.size());
    for (const Token id : ids) found.push_back(pipeline.piece(id));
    return found;
  };
  const auto llama = TokenPipeline::from_gguf(llama_metadata());
  EXPECT_THAT(pieces(*llama, llama->encode("aé</s>", false)), ElementsAre(" a", "\xC3", "\xA9", "</s>"));
  EXPECT_TRUE(llama->drops_leading_space());

  const auto gpt2 = TokenPipeline::from_gguf(parse_json_object(
      R"({"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "gpt-2",
          "tokenizer.ggml.tokens": ["Ġ", "Ã", "©", "ĠÃ"], "tokenizer.ggml.merges": ["Ġ Ã"]})",
      "metadata"));
  EXPECT_THAT(pieces(*gpt2, gpt2->encode(" é", true)), ElementsAre(" \xC3", "\xA9"));
  EXPECT_FALSE(gpt2->drops_leading_space());
}

TEST(TokenPipeline, DamagedMetadataIsAnError) {
  const auto error_with = [](std::string_view key, std::string_view value) {
    json::object metadata = llama_metadata();
    metadata[key] = parse_json(value, key);
    return error_of([&] { TokenPipeline::from_gguf(metadata); });
  };
  EXPECT_THAT(error_with("tokenizer.ggml.scores", "[0]"), HasSubstr("1 entries for 12 tokens"));
  EXPECT_THAT(error_with("tokenizer.ggml.scores", "null"), HasSubstr("a score for each token"));
  EXPECT_THAT(error_with("tokenizer.ggml.bos_token_id", "12"), HasSubstr("bos_token has id 12"));
  EXPECT_THAT(error_with("tokenizer.ggml.tokens", "7"), HasSubstr("must be a list"));
}

}  // namespace
}  // namespace rushlight
