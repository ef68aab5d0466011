#pragma once

#include <filesystem>
#include <string>

#include "text/tokenizer/blueprint.h"

namespace rushlight::tokenization {

// What tokenizer_config.json and its older companions say, read as `transformers` reads them.
class TokenizerConfig {
 public:
  // `fallback_family` is for a folder that names neither its tokenizer's class nor its model's type.
  explicit TokenizerConfig(const std::filesystem::path& folder, std::string_view fallback_family = "");

  // Whether the tokenizer's class, or else the model's type, has `name` in it. `name` is in lower case.
  bool is_family(std::string_view name) const { return family_.find(name) != std::string::npos; }
  bool flag(std::string_view key, bool fallback) const { return get_or(settings_, key, fallback); }

  // Adds the added and the named tokens, and overrides the settings that `transformers` overrides.
  void apply(Blueprint& blueprint) const;

 private:
  void add_tokens(Blueprint& blueprint) const;
  void name_tokens(Blueprint& blueprint) const;
  void override_steps(json::object& description) const;

  json::object settings_;
  json::object old_added_tokens_;  // From added_tokens.json: ids by spelling.
  std::string model_type_;
  std::string family_;
};

}  // namespace rushlight::tokenization
