#include "hub/selection.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/json.h"
#include "formats/gguf.h"
#include "formats/sentence_modules.h"
#include "hub/gguf_choice.h"
#include "hub/names.h"

namespace rushlight::hub {
namespace {

using Names = std::vector<std::string>;

constexpr const char* kConfig = "config.json";
constexpr const char* kWeights = "model.safetensors";
constexpr const char* kShardIndex = "model.safetensors.index.json";
constexpr const char* kTokenizer = "tokenizer.json";
constexpr std::array kCompanions = {kConfig,
                                    "generation_config.json",
                                    kTokenizer,
                                    "tokenizer_config.json",
                                    "special_tokens_map.json",
                                    "added_tokens.json",
                                    "chat_template.jinja",
                                    "chat_template.json"};
// What tokenizer.json replaces.
constexpr std::array kVocabularies = {"tokenizer.model", "spiece.model", "sentencepiece.bpe.model",
                                      "vocab.json",      "merges.txt",   "vocab.txt"};
// How sentence-transformers prompts a model and pools its output.
constexpr const char* kModules = "modules.json";

bool is_sentence_config(const std::string& name) {
  return name == kModules || name == "config_sentence_transformers.json" ||
         (name.starts_with("sentence_") && name.ends_with("_config.json"));
}

constexpr std::array kProcessors = {"preprocessor_config.json", "processor_config.json"};

bool folder_serves(Need need, const Snapshot& snapshot) {
  const auto listed = [&](const char* name) { return snapshot.lists(name); };
  if (need == Need::kTokenizer) return listed(kTokenizer) || std::ranges::any_of(kVocabularies, listed);
  return listed(kConfig) && (listed(kShardIndex) || listed(kWeights));
}

std::set<std::string> shard_names(const std::filesystem::path& index_path) {
  const json::object index = read_json_object(index_path);
  return about(kShardIndex, [&] {
    std::set<std::string> shards;
    for (const auto& tensor : as_object(require(index, "weight_map"), "weight_map")) {
      std::string shard;
      convert(tensor.value(), "a shard's name", shard);
      require_contained(shard, "a shard's name");
      shards.insert(std::move(shard));
    }
    return shards;
  });
}

void add_sentence_files(const Snapshot& snapshot, Names& names) {
  for (const auto& [name, entry] : snapshot.files) {
    if (is_sentence_config(name)) names.push_back(name);
  }
  if (!snapshot.lists(kModules) || !snapshot.holds(kModules)) return;
  for (const SentenceModule& module : read_sentence_modules(snapshot.folder)) {
    for (const char* file : {kConfig, kWeights}) {
      const std::string name = module.path / file;
      if (!module.path.empty() && snapshot.lists(name)) names.push_back(name);
    }
  }
}

Names folder_files(Need need, const Snapshot& snapshot) {
  Names names(kCompanions.begin(), kCompanions.end());
  if (!snapshot.lists(kTokenizer)) names.insert(names.end(), kVocabularies.begin(), kVocabularies.end());
  std::erase_if(names, [&](const std::string& name) { return !snapshot.lists(name); });
  if (need == Need::kTokenizer) return names;

  names.emplace_back(snapshot.lists(kShardIndex) ? kShardIndex : kWeights);
  if (snapshot.lists(kShardIndex) && snapshot.holds(kShardIndex)) {
    const std::set<std::string> shards = shard_names(snapshot.folder / kShardIndex);
    names.insert(names.end(), shards.begin(), shards.end());
  }
  add_sentence_files(snapshot, names);
  return names;
}

[[noreturn]] void fail_without_model(const std::string& repository, Need need, const Snapshot& snapshot) {
  if (need == Need::kTokenizer) fail("{} has no {}, other vocabulary or GGUF file", repository, kTokenizer);
  if (snapshot.lists(kShardIndex) || snapshot.lists(kWeights)) fail("{} has no {}", repository, kConfig);
  if (snapshot.lists("pytorch_model.bin") || snapshot.lists("pytorch_model.bin.index.json")) {
    fail(
        "{} has its weights only as pytorch_model.bin, a Python pickle; use a safetensors or GGUF copy of "
        "the model, or make one with save_pretrained() in transformers",
        repository);
  }
  fail("{} has no {}, {} or GGUF file", repository, kWeights, kShardIndex);
}

}  // namespace

Selection select_files(const Reference& reference, Need need, const Snapshot& snapshot) {
  Selection selection{.path = snapshot.folder};
  Names names;
  Names for_images;
  if (!reference.names_gguf() && folder_serves(need, snapshot)) {
    names = folder_files(need, snapshot);
    for_images.assign(kProcessors.begin(), kProcessors.end());
  } else if (reference.names_gguf() || std::ranges::any_of(gguf_files(snapshot.files), is_gguf_model)) {
    names = gguf_part_names(choose_gguf(reference, snapshot.files));
    if (need == Need::kTokenizer) names.resize(1);  // The first part has all the metadata.
    selection.path /= names.front();
    const std::set<std::string> offered = gguf_files(snapshot.files);
    const auto projector = choose_projector(names.front(), {offered.begin(), offered.end()});
    if (projector && is_gguf_model(names.front())) for_images.push_back(*projector);
  } else {
    fail_without_model(reference.repository, need, snapshot);
  }
  for (const std::string& name : names) {
    if (!snapshot.lists(name)) fail("{} lacks {}, which is a part of the model", reference.repository, name);
    if (!snapshot.holds(name)) selection.missing.push_back(name);
  }
  std::erase_if(for_images,
                [&](const std::string& name) { return !snapshot.lists(name) || snapshot.holds(name); });
  if (need == Need::kModel) selection.missing_for_images = std::move(for_images);
  return selection;
}

}  // namespace rushlight::hub
