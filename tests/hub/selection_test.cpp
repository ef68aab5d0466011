#include "hub/selection.h"

#include <gmock/gmock.h>

#include "hub/gguf_choice.h"
#include "support/errors.h"
#include "support/temporary_folder.h"

namespace rushlight::hub {
namespace {

using Names = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

// What an empty cache would fetch for `org/name` and `suffix`.
Names fetched(const std::string& suffix, const Names& names, Need need = Need::kModel) {
  const TemporaryFolder folder;
  Snapshot snapshot{.folder = folder.path()};
  for (const std::string& name : names) snapshot.files[name] = {};
  return select_files(*parse_reference("org/name" + suffix), need, snapshot).missing;
}

std::string refusal(const std::string& suffix, const Names& names) {
  return error_of([&] { fetched(suffix, names); });
}

TEST(Selection, EachQuantizationMatchesItselfAlone) {
  const Names quantizations = {"Q4_K",  "Q4_K_M", "Q4_K_S", "Q4_0", "Q4_0_4_4", "IQ4_XS",
                               "TQ1_0", "Q1_0",   "F16",    "BF16", "F32",      "MXFP4_MOE"};
  for (const std::string prefix : {"Qwen3-4B-", "m.", "m_", "", "Q8_0/m-BF16-"}) {
    Names names;
    for (const std::string& quantization : quantizations) names.push_back(prefix + quantization + ".gguf");
    for (size_t index = 0; index < names.size(); ++index) {
      EXPECT_THAT(fetched(":" + quantizations[index], names), ElementsAre(names[index]));
    }
  }
}

TEST(Selection, APartOfAQuantizationMatchesNothing) {
  for (const char* suffix : {":Q4_K", ":F16", ":K_M", ":Q4", ":m"}) {
    EXPECT_THAT(refusal(suffix, {"m-Q4_K_M.gguf", "m-BF16.gguf"}), HasSubstr("org/name@m-BF16.gguf"));
  }
}

TEST(Selection, QuantizationsInAnyCaseFolderOrSpelling) {
  EXPECT_THAT(fetched(":Q8_0", {"m-q8_0.gguf", "m-f16.gguf"}), ElementsAre("m-q8_0.gguf"));
  EXPECT_THAT(fetched(":q8_0", {"Q8_0/m.gguf", "F16/m.gguf"}), ElementsAre("Q8_0/m.gguf"));
  EXPECT_THAT(fetched(":UD-Q4_K_M", {"m-Q4_K_M.gguf", "m-UD-Q4_K_M.gguf"}), ElementsAre("m-UD-Q4_K_M.gguf"));
}

TEST(Selection, ProjectorsAndImportanceMatricesAreNotModels) {
  const Names names = {"m-F16.gguf", "mmproj-F16.gguf", "imatrix.gguf"};
  EXPECT_THAT(fetched(":F16", names), ElementsAre("m-F16.gguf"));
  EXPECT_THAT(fetched("", names), ElementsAre("m-F16.gguf"));
  EXPECT_THAT(fetched("@mmproj-F16.gguf", names), ElementsAre("mmproj-F16.gguf"));
}

TEST(Selection, TheProjectorThatGoesWithAModel) {
  const auto chosen = [](const std::string& model, const Names& names) {
    return choose_projector(model, names).value_or("");
  };
  const Names plain = {"mmproj-F32.gguf", "mmproj-F16.gguf", "mmproj-BF16.gguf", "mmproj-Q8_0.gguf"};
  EXPECT_EQ(chosen("m-UD-Q4_K_XL.gguf", plain), "mmproj-F16.gguf");
  EXPECT_EQ(chosen("Q8_0/m-Q8_0-00001-of-00002.gguf", plain), "mmproj-Q8_0.gguf");
  const Names mixed = {"a-4b-Q4_0.gguf", "a-12b-Q4_0.gguf", "mmproj-A-4B-f16.gguf", "b-Q4_0.gguf"};
  EXPECT_EQ(chosen("a-4b-Q4_0.gguf", mixed), "mmproj-A-4B-f16.gguf");
  EXPECT_EQ(chosen("a-12b-Q4_0.gguf", mixed), "");
  EXPECT_EQ(chosen("renamed.gguf", {"renamed.gguf", "mmproj-a-f16.gguf"}), "mmproj-a-f16.gguf");
}

TEST(Selection, AModelOfferedWholeAndSplitCountsOnce) {
  EXPECT_THAT(fetched("", {"m-q4_0.gguf", "m-q4_0-00001-of-00002.gguf", "m-q4_0-00002-of-00002.gguf"}),
              ElementsAre("m-q4_0.gguf"));
}

TEST(Selection, AnUnclearChoiceListsTheChoices) {
  EXPECT_EQ(refusal("", {"a-Q8_0.gguf", "a-F16.gguf"}),
            "org/name has no Q4_K_M file; choose one of:\n  org/name@a-F16.gguf\n  org/name@a-Q8_0.gguf");
  EXPECT_THAT(refusal(":Q8_0", {"a-Q8_0.gguf", "b-Q8_0.gguf"}), HasSubstr("several Q8_0 files"));
  EXPECT_THAT(refusal("@b.gguf", {"a.gguf"}), HasSubstr("no file b.gguf; choose one of:\n  org/name@a.gguf"));
}

TEST(Selection, SafetensorsComeBeforeGgufUnlessItIsNamed) {
  const Names names = {"config.json", "model.safetensors", "m-Q4_K_M.gguf"};
  EXPECT_THAT(fetched("", names), ElementsAre("config.json", "model.safetensors"));
  EXPECT_THAT(fetched(":Q4_K_M", names), ElementsAre("m-Q4_K_M.gguf"));
}

TEST(Selection, ATokenizerTakesNoWeights) {
  EXPECT_THAT(fetched("", {"config.json", "vocab.txt", "model.safetensors", "m.gguf"}, Need::kTokenizer),
              UnorderedElementsAre("config.json", "vocab.txt"));
  EXPECT_THAT(fetched("", {"tokenizer.json", "vocab.txt", "pytorch_model.bin"}, Need::kTokenizer),
              ElementsAre("tokenizer.json"));
  EXPECT_THAT(fetched("", {"m-00001-of-00002.gguf", "m-00002-of-00002.gguf"}, Need::kTokenizer),
              ElementsAre("m-00001-of-00002.gguf"));
}

TEST(Selection, AbsurdPartCountsAreRefused) {
  EXPECT_THAT(refusal("", {"a-00001-of-99999.gguf", "b-00001-of-99999.gguf"}),
              HasSubstr("100000 GGUF parts"));
}

TEST(Reference, AnUnfinishedOneSaysWhatShouldFollow) {
  EXPECT_THAT(refusal("@main", {}), HasSubstr("revision option"));
  EXPECT_THAT(refusal(":", {}), HasSubstr("such as Q4_K_M"));
}

}  // namespace
}  // namespace rushlight::hub
