#pragma once

#include <memory>
#include <optional>
#include <set>

#include "engine/scheduler.h"
#include "models/decoder.h"
#include "rushlight/inspect.h"
#include "tasks/device.h"
#include "tasks/sight.h"
#include "text/tokenizer/pipeline.h"

namespace rushlight {

// A model loads only if this many tokens fit in memory, or its whole context if that is less.
constexpr int kAssuredContext = 4096;

void require_token(Token token, const ModelInfo& info);

// What the loading of any kind of model starts from.
struct LoadBasis : Placement {
  // Checks the options that need no model.
  explicit LoadBasis(const LoadOptions& options);

  // Takes the model's own tokenizer, or checks that a borrowed one suits it.
  void settle_tokenizer(const Checkpoint& checkpoint, int vocabulary_size);

  std::shared_ptr<const TokenPipeline> tokenizer;
};

// The quick part of loading: all that can be read and checked before the first matrix is.
struct LoadPlan : LoadBasis {
  explicit LoadPlan(const LoadOptions& options);

  // Fills in the rest, in order. After a failure, what was learnt before it stays.
  void read(const Checkpoint& checkpoint, const LoadOptions& options);

  MemoryNeed memory_for(int tokens) const;
  // Fails, saying what to try, unless a sequence of that length fits in the budget.
  void require_room(int tokens) const;

  // `given` over the defaults, checked.
  GenerationOptions complete(const GenerationOptions& given) const;
  void check_token(Token token) const;

  std::optional<Decoder::Outline> outline;
  int wanted_context = 0;
  Scheduler::Limits limits;
  std::string chat_template;
  std::string tool_template;  // Some models have another for requests with tools.
  std::set<Token> end_tokens;
  GenerationOptions defaults;
  Sight sight;

 private:
  void find_sight(const Checkpoint& checkpoint, Quantize quantize);
};

}  // namespace rushlight
