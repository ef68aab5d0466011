#include "hub/gguf_choice.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "formats/gguf.h"
#include "hub/names.h"

namespace rushlight::hub {
namespace {

using Names = std::vector<std::string>;

constexpr const char* kDefaultQuantization = "Q4_K_M";

bool starts_with_quantization(std::string_view text) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"Q", "IQ", "TQ", "F", "FP", "BF", "MXFP", "NVFP"},
      [&](std::string_view family) {
        return text.starts_with(family) && text.find_first_of("123456789") == family.size();
      });
}

// The last whole quantization in an upper-case name: Q4_K_M in `BF16/MODEL-BF16.Q4_K_M.GGUF`.
std::string_view quantization_in(std::string_view name) {
  for (size_t start = name.size(); start-- > 0;) {
    if (start > 0 && is_word_character(name[start - 1]) && name[start - 1] != '_') continue;
    const std::string_view word = name.substr(start, name.find_first_of("-./", start) - start);
    if (starts_with_quantization(word)) return word;
  }
  return {};
}

// `wanted` may carry more than the type, as UD-Q4_K_XL does.
Names with_quantization(const Names& models, const std::string& wanted) {
  Names matches;
  for (const std::string& model : models) {
    const std::string name = upper_case(model);
    const std::string_view found = quantization_in(name);
    if (!found.empty() && found == quantization_in(wanted) && name.find(wanted) != name.npos) {
      matches.push_back(model);
    }
  }
  return matches;
}

// Some repositories offer one model both whole and split. It counts once.
Names distinct_models(const Listing& files) {
  Names models;
  for (const std::string& name : gguf_files(files)) {
    const size_t suffix = name.rfind("-00001-of-");
    const bool also_whole = suffix != name.npos && files.contains(name.substr(0, suffix) + ".gguf");
    if (is_gguf_model(name) && !also_whole) models.push_back(name);
  }
  return models;
}

std::string upper_file_name(const std::string& name) { return upper_case(name.substr(name.rfind('/') + 1)); }

// The letters and digits that say which model a file is of: GEMMA34BIT in `mmproj-gemma-3-4b-it-f16.gguf`.
std::string model_in(const std::string& name) {
  std::string text = upper_file_name(name);
  const size_t split = text.rfind("-OF-");
  text.erase(split != text.npos && split >= 6 ? split - 6 : std::min(text.rfind(".GGUF"), text.size()));
  for (const std::string& word : Names{std::string(quantization_in(text)), "MMPROJ", "MODEL"}) {
    if (const size_t at = text.rfind(word); at != text.npos) text.erase(at, word.size());
  }
  std::erase_if(text, [](char letter) { return letter == '_' || !is_word_character(letter); });
  return text;
}

[[noreturn]] void fail_with_choices(std::string message, const Reference& reference, const Names& choices) {
  constexpr size_t kMaxShown = 50;
  if (!choices.empty()) message += "; choose one of:";
  for (size_t index = 0; index < std::min(choices.size(), kMaxShown); ++index) {
    message += fmt::format("\n  {}@{}", reference.repository, choices[index]);
  }
  if (choices.size() > kMaxShown) message += fmt::format("\n  and {} more", choices.size() - kMaxShown);
  fail("{} {}", reference.repository, message);
}

}  // namespace

std::set<std::string> gguf_files(const Listing& files) {
  constexpr size_t kMaxParts = 100'000;
  std::set<std::string> first_parts;
  std::set<std::string> seen;
  for (const auto& [name, entry] : files) {
    if (!name.ends_with(".gguf") || seen.contains(name)) continue;
    const Names parts = gguf_part_names(name);
    first_parts.insert(parts.front());
    seen.insert(parts.begin(), parts.end());
    if (seen.size() > kMaxParts) fail("the repository names more than {} GGUF parts", kMaxParts);
  }
  return first_parts;
}

bool is_gguf_model(const std::string& name) {
  return !is_projector(name) && upper_file_name(name).find("IMATRIX") == name.npos;
}

bool is_projector(const std::string& name) {
  return name.ends_with(".gguf") && upper_file_name(name).find("MMPROJ") != name.npos;
}

std::optional<std::string> choose_projector(const std::string& model, const Names& names) {
  const std::string own = model_in(model);
  const bool alone = std::ranges::all_of(names, [&](const std::string& name) {
    return !name.ends_with(".gguf") || !is_gguf_model(name) || model_in(name) == own;
  });
  const Names liked = {"Q8_0", "F32", "BF16", "F16", std::string(quantization_in(upper_file_name(model)))};
  std::vector<std::tuple<size_t, std::ptrdiff_t, std::string>> ranked;
  for (const std::string& name : names) {
    const bool fits = is_projector(name) && own.starts_with(model_in(name));
    if (!fits && !(alone && is_projector(name))) continue;
    const auto type = std::find(liked.rbegin(), liked.rend(), quantization_in(upper_file_name(name)));
    ranked.emplace_back(fits ? 1 + model_in(name).size() : 0, liked.rend() - type, name);
  }
  return ranked.empty() ? std::nullopt : std::optional(std::get<2>(std::ranges::max(ranked)));
}

std::string choose_gguf(const Reference& reference, const Listing& files) {
  const Names models = distinct_models(files);
  if (!reference.file.empty()) {
    std::string first_part = gguf_part_names(reference.file).front();
    if (gguf_files(files).contains(first_part)) return first_part;
    fail_with_choices(fmt::format("has no file {}", reference.file), reference, models);
  }
  if (models.empty()) fail("{} has no GGUF model", reference.repository);
  if (!reference.names_gguf() && models.size() == 1) return models.front();

  const std::string wanted = reference.names_gguf() ? reference.quantization : kDefaultQuantization;
  const Names matches = with_quantization(models, wanted);
  if (matches.empty()) fail_with_choices(fmt::format("has no {} file", wanted), reference, models);
  if (matches.size() > 1) fail_with_choices(fmt::format("has several {} files", wanted), reference, matches);
  return matches.front();
}

}  // namespace rushlight::hub
