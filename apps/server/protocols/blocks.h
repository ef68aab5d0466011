#pragma once

#include <algorithm>

#include "rushlight/reply.h"

namespace rushlight::server {

// Cuts a reply into blocks that follow one another, as Anthropic's API and Responses show it.
class BlockWriter {
 public:
  enum class Kind { kReasoning, kText, kCall };

  virtual ~BlockWriter() = default;

  // A whole reply can be given as one delta.
  void write(const Delta& delta) {
    const auto new_calls =
        std::ranges::find_if(delta.tool_calls, [](const ToolCall& piece) { return !piece.id.empty(); });
    std::for_each(delta.tool_calls.begin(), new_calls, [&](const ToolCall& piece) { write(piece); });
    write(Kind::kReasoning, delta.reasoning);
    write(Kind::kText, delta.text);
    std::for_each(new_calls, delta.tool_calls.end(), [&](const ToolCall& piece) { write(piece); });
  }

  void finish(const Reply& reply) {
    if (!open_) begin(Kind::kText, {});  // Clients read the first block without looking.
    const bool whole = open_ == Kind::kCall ? std::ssize(reply.tool_calls) == calls_
                                            : reply.finish_reason != FinishReason::kLength;
    close(*open_, content_, whole);
  }

 protected:
  // `call` is empty unless the block is one.
  virtual void open(Kind kind, const ToolCall& call) = 0;
  virtual void append(Kind kind, const std::string& piece) = 0;
  // `content` is all the pieces. Only the last block may not be whole.
  virtual void close(Kind kind, const std::string& content, bool whole) = 0;

 private:
  void begin(Kind kind, const ToolCall& call) {
    if (open_) close(*open_, content_, true);
    content_.clear();
    open_ = kind;
    calls_ += kind == Kind::kCall;
    open(kind, call);
  }

  void write(Kind kind, const std::string& piece) {
    if (piece.empty()) return;
    if (open_ != kind) begin(kind, {});
    content_ += piece;
    append(kind, piece);
  }

  void write(const ToolCall& piece) {
    if (!piece.id.empty()) begin(Kind::kCall, piece);
    write(Kind::kCall, piece.arguments);
  }

  std::optional<Kind> open_;
  std::string content_;
  int calls_ = 0;
};

}  // namespace rushlight::server
