#pragma once

#include <optional>
#include <string>

namespace rushlight::hub {

// `org/name`, `org/name@file.gguf` or `org/name:Q4_K_M`.
struct Reference {
  std::string repository;
  std::string file;
  std::string quantization;  // In upper case.

  bool names_gguf() const { return !file.empty() || !quantization.empty(); }
};

// Nothing where `text` can only be a path.
std::optional<Reference> parse_reference(const std::string& text);

}  // namespace rushlight::hub
