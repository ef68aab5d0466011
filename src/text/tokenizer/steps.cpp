#include "text/tokenizer/steps.h"

#include "base/error.h"
#include "text/tokenizer/text.h"

namespace rushlight::tokenization {
namespace {

constexpr size_t kMaxSteps = 64;

void collect(const json::value& value, std::string_view stage, std::string_view list_key,
             std::vector<Step>& steps) {
  const json::object& settings = as_object(value, stage);
  auto type = about(stage, [&] { return get<std::string>(settings, "type"); });
  if (type == "Sequence") {
    for (const json::value& member : as_array(require(settings, list_key), list_key)) {
      collect(member, stage, list_key, steps);
    }
    return;
  }
  if (steps.size() == kMaxSteps) fail("the {} has more than {} steps", stage, kMaxSteps);
  steps.push_back({std::move(type), settings});
}

}  // namespace

std::vector<Step> steps_of(const json::object& description, std::string_view stage,
                           std::string_view list_key) {
  std::vector<Step> steps;
  if (const json::value* value = find(description, stage)) collect(*value, stage, list_key, steps);
  return steps;
}

std::string short_text(const json::object& settings, std::string_view key) {
  auto text = get<std::string>(settings, key);
  if (text.size() > kMaxReplacementBytes) {
    fail("{} has {} bytes; at most {} are allowed", key, text.size(), kMaxReplacementBytes);
  }
  return text;
}

Metaspace::Metaspace(const json::object& settings) : mark(get<std::string>(settings, "replacement")) {
  if (count_characters(mark) != 1) fail("Metaspace's replacement must be one character, not \"{}\"", mark);
  const auto scheme = get_or<std::string>(settings, "prepend_scheme", "always");
  if (scheme == "never" || !get_or(settings, "add_prefix_space", true)) {
    prepend = Prepend::kNever;
  } else if (scheme == "first") {
    prepend = Prepend::kFirst;
  } else if (scheme != "always") {
    fail("prepend_scheme must be always, first or never, not \"{}\"", scheme);
  }
}

}  // namespace rushlight::tokenization
