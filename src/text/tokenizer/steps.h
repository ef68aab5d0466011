#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace rushlight::tokenization {

// One normalizer, pre-tokenizer, post-processor or decoder, as tokenizer.json describes it.
struct Step {
  std::string type;
  const json::object& settings;
};

// The steps of `description[stage]`, in order. A Sequence lists its members under `list_key`.
std::vector<Step> steps_of(const json::object& description, std::string_view stage,
                           std::string_view list_key);

// A setting that holds text which is written again and again, and so must be short.
std::string short_text(const json::object& settings, std::string_view key);

// The settings of a Metaspace pre-tokenizer or decoder.
struct Metaspace {
  explicit Metaspace(const json::object& settings);

  std::string mark;
  enum class Prepend { kAlways, kFirst, kNever } prepend = Prepend::kAlways;
};

}  // namespace rushlight::tokenization
