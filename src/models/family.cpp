#include "models/family.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "models/families/families.h"

namespace rushlight {
namespace {

const std::vector<Family>& known_families() {
  using namespace families;
  static const std::vector<Family> kFamilies = {
      // Those with marks come before the families that they would pass for.
      jina_bert(),
      embedding_gemma(),
      bert(),
      distilbert(),
      roberta(),
      mpnet(),
      nomic_bert(),
      modern_bert(),
      deberta(),
      llama(),
      mistral(),
      mistral3(),
      mixtral(),
      smollm3(),
      gpt2(),
      gpt_oss(),
      gemma(),
      gemma2(),
      gemma3(),
      gemma4(),
      gemma4_unified(),
      qwen2(),
      qwen2_5_vl(),
      qwen2_moe(),
      qwen3(),
      qwen3_vl(),
      qwen3_moe(),
      qwen3_next(),
      qwen3_5(),
      qwen3_5_moe(),
      phi2(),
      phi3(),
      glm(),
      glm4(),
      glm4_moe(),
      granite(),
      granite4(),
      deepseek_v2(),
      deepseek_v3()};
  return kFamilies;
}

// A multimodal checkpoint goes by its text model.
std::string name_of(const Checkpoint& checkpoint) {
  if (checkpoint.format == Format::kGguf) {
    return get<std::string>(checkpoint.settings, "general.architecture");
  }
  const auto own = get<std::string>(checkpoint.settings, "model_type");
  const json::value* text = find(checkpoint.settings, "text_config");
  return text ? get_or(as_object(*text, "text_config"), "model_type", own) : own;
}

}  // namespace

const Family& family_of(const Checkpoint& checkpoint) {
  const bool gguf = checkpoint.format == Format::kGguf;
  const std::string name = name_of(checkpoint);
  const auto is_marked = [&](const json::key_value_pair& mark) {
    const json::value* given = find(checkpoint.settings, mark.key());
    return given && *given == mark.value();
  };
  std::set<std::string> known;
  for (const Family& family : known_families()) {
    for (const std::string& candidate : gguf ? std::vector{family.architecture} : family.model_types) {
      if (candidate.empty()) continue;
      if (candidate == name && (gguf || std::ranges::all_of(family.marks, is_marked))) return family;
      known.insert(candidate);
    }
  }
  fail("the architecture \"{}\" is not supported; use a model of one of these: {}", name,
       fmt::join(known, ", "));
}

}  // namespace rushlight
