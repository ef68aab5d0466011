#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace rushlight {

// What a model is, and what it costs to run.
struct ModelInfo {
  std::string family;  // As config.json names it.
  int layers = 0;
  int vocabulary_size = 0;
  int context = 0;  // The model's own.

  std::uint64_t parameters = 0;                       // In matrices.
  std::map<std::string, std::uint64_t> weight_types;  // How many of those have each type.
  std::uint64_t weight_bytes = 0;                     // As they are held in memory.
  std::uint64_t kv_bytes_per_token = 0;               // Over all layers.
  std::uint64_t products_per_token = 0;  // Multiplications by weights, for a token that needs no logits.
  std::uint64_t bytes_per_token = 0;     // Weights read to generate a token.
};

}  // namespace rushlight
