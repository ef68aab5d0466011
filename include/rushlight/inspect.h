#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rushlight/options.h"
#include "rushlight/types.h"

namespace rushlight {

// The bytes that a model takes with one sequence of `context` tokens.
struct MemoryNeed {
  int context = 0;
  std::uint64_t weights = 0;
  std::uint64_t kv = 0;
  std::uint64_t state = 0;    // Of recurrent layers.
  std::uint64_t working = 0;  // An estimate of a step's buffers, which the budget does not have to hold.

  std::uint64_t budgeted() const { return weights + kv + state; }
  std::uint64_t total() const { return budgeted() + working; }
};

// What a model is, and whether it runs here. What cannot be known of a model that does not is left unset.
struct Inspection {
  std::string family;
  std::string kind;    // Which class loads it, as `to_string(ModelKind)` names that.
  std::string format;  // "gguf" or "safetensors".
  std::optional<std::uint64_t> parameters;
  std::uint64_t file_bytes = 0;                // Of the weights' files.
  std::map<std::string, double> weight_types;  // Each type's share of the values in those files.
  std::optional<int> layers;
  std::optional<int> context;  // The model's own.

  // Of "completion", "chat", "tools", "reasoning", "vision", "embedding", "reranking", "classification"
  // and "entities".
  std::vector<std::string> abilities;
  std::vector<std::string> unsupported_abilities;  // Those among them that this release cannot use.

  std::string device;  // "cpu" or "cuda:N".
  std::string device_reason;
  std::string backend;  // The instruction set, such as "avx2", or "cuda".
  std::optional<MemoryNeed> memory;
  std::uint64_t memory_budget = 0;

  std::optional<std::string> problem;  // Why it does not run.
  bool runs() const { return !problem; }

  Json to_json() const;
};

// Says what loading would find, without loading or downloading the weights. The memory is for
// `options.context`: by default 4,096 tokens, or the model's own if that is less; for an encoder, its limit.
// It fails only for wrong options, and for files that are missing, damaged or not a model's.
Inspection inspect(const std::string& reference, const LoadOptions& options = {});

}  // namespace rushlight
