#pragma once

#include <functional>

#include "tasks/encoders/encoder_plan.h"

namespace rushlight {

// One of a call's texts, as the network reads it.
struct Prepared {
  std::vector<EncoderInput> windows;
  bool truncated = false;
};

// A call's texts, and what becomes of them.
struct EncoderWork {
  size_t count = 0;
  // Roughly how much of a text `prepare` reads.
  std::function<size_t(size_t index)> bytes;
  // Called on several threads at once.
  std::function<Prepared(size_t index)> prepare;
  // Called on the caller's thread, in order.
  std::function<void(size_t index, size_t window, std::span<float> values)> deliver;
};

// How much of each text a call reads.
struct LengthLimit {
  size_t tokens = 0;  // Special ones included.
  bool truncate = true;
  bool cuts_start = false;

  // What is left for the text beside `reserved` tokens. Fails if nothing is.
  size_t room_beside(size_t reserved) const;
  // Fails unless `subject`, which is too long, may be cut.
  void allow_cut(std::string_view subject) const;
  // Keeps `count` of `ids`, from the side that the model's makers keep.
  void cut(std::vector<Token>& ids, size_t count) const;
  // About how many of a text's bytes fit.
  size_t bytes_read(size_t bytes) const { return std::min(bytes, 8 * tokens); }
};

struct EncoderModel::Loaded : EncoderPlan {
  static std::shared_ptr<Loaded> load(const std::string& reference, const LoadOptions& options,
                                      ModelKind kind);

  Loaded(EncoderPlan plan, const Checkpoint& checkpoint);

  LengthLimit limit(const LengthOptions& options) const;
  // The special tokens that go around one text.
  size_t special_tokens() const;
  EncoderInput surround(std::span<const Token> ids) const;
  // One text between its special tokens, cut to the limit.
  Prepared prepare(std::string_view text, const LengthLimit& limit) const;

  // Tokenizes and runs a slice of the texts at a time, so memory does not grow with their number.
  InputReport run(const EncoderWork& work, const Poll& poll);

  EncoderEngine engine;
};

// The parts, end to end.
std::vector<Token> joined(std::initializer_list<std::span<const Token>> parts);

}  // namespace rushlight
