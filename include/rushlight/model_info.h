#pragma once

#include <cstdint>

namespace rushlight {

// What a model is, and what it costs to run.
struct ModelInfo {
  int vocabulary_size = 0;
  int context = 0;  // The model's own.

  std::uint64_t weight_bytes = 0;        // As they are held in memory.
  std::uint64_t kv_bytes_per_token = 0;  // Over all layers.
  std::uint64_t products_per_token = 0;  // Multiplications by weights, for a token that needs no logits.
  std::uint64_t bytes_per_token = 0;     // Weights read to generate a token.
};

}  // namespace rushlight
