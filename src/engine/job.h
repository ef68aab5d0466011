#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/prompt_images.h"
#include "rushlight/types.h"

namespace rushlight {

// One request, as the engine sees it. The engine's thread makes these calls.
class Job {
 public:
  virtual ~Job() = default;

  // Given the logits that follow the sequence so far, returns its next token, or nothing to end it.
  virtual std::optional<Token> choose(std::span<const float> logits) = 0;
  // Tokens that the job's own rules will probably bring next. More than `most` are of no use.
  virtual std::vector<Token> expected(int /*most*/) const { return {}; }
  // The last call, whether the job ended itself, was cancelled or failed.
  virtual void end(std::exception_ptr error) noexcept = 0;

  std::vector<Token> prompt;
  PromptImages images;
  int longest = 0;  // The most tokens that the prompt and its reply can come to.
  // Where a later request will likely part from this one, such as the end of the last message.
  int fork_point = 0;
  // If set, `choose` sees every position of the prompt, and its answers there are not used.
  bool wants_every_position = false;
  std::string cache_key;

  int cached_tokens = 0;  // Set before the first `choose`.
  std::atomic<bool> cancelled = false;
};

}  // namespace rushlight
