#include "tasks/chat/reply_writer.h"

#include <utility>

#include "base/hash.h"
#include "tasks/chat/tools.h"

namespace rushlight::chat {
namespace {

using Kind = Part::Kind;

constexpr size_t kIdLength = 24;

}  // namespace

ReplyWriter::ReplyWriter(const ReplyRules& rules, const GenerationOptions& options, std::uint64_t id_key)
    : stops_(options.stop && !rules.answer ? *options.stop : std::vector<std::string>()),
      inline_reasoning_(options.inline_reasoning.value_or(false)),
      keeps_answer_(options.json_schema.has_value()),
      calls_possible_(!rules.tool_names.empty()),
      opened_thought_(inline_reasoning_ ? rules.opened_thought : ""),
      id_key_(id_key) {}

std::string ReplyWriter::SpaceHolder::push(std::string_view text) {
  const size_t end = text.find_last_not_of(kSpaces) + 1;
  if (end > 0) return std::exchange(space, std::string(text.substr(end))).append(text.substr(0, end));
  space += text;
  return {};
}

void ReplyWriter::write(const std::vector<Part>& parts, Delta& delta) {
  delta.text += opened_thought_;
  delta.raw_text += std::exchange(opened_thought_, {});
  for (const Part& part : parts) {
    if (part.kind < Kind::kCall && part.kind != kind_) {
      write_characters(written_.finish(), delta);
      write_text(stops_.finish(), delta);
      kind_ = part.kind;
    }
    if (stops_.stopped()) return;
    if (part.kind < Kind::kCall) {
      write_characters(written_.push(part.bytes), delta);
    } else {
      write_call(part, delta);
    }
  }
}

void ReplyWriter::write_characters(const std::string& text, Delta& delta) {
  if (kind_ == Kind::kText) return write_text(stops_.push(text), delta);
  delta.raw_text += text;
  if (kind_ == Kind::kMarkup) return;
  if (inline_reasoning_) {
    delta.text += calls_possible_ ? text_.push(text) : text;
  } else if (kind_ == Kind::kReasoning) {
    std::string thought = reasoning_.push(text);
    if (!has_reasoning_) thought.erase(0, thought.find_first_not_of(kSpaces));
    has_reasoning_ = has_reasoning_ || !thought.empty();
    delta.reasoning += thought;
  } else {
    reasoning_.space = "\n\n";  // Before another thought, if there is one.
  }
}

void ReplyWriter::write_text(const std::string& text, Delta& delta) {
  if (keeps_answer_) answer_ += text;
  delta.raw_text += text;
  delta.text += calls_possible_ ? text_.push(text) : text;
}

void ReplyWriter::write_call(const Part& part, Delta& delta) {
  std::vector<ToolCall>& calls = delta.tool_calls;
  if (part.kind == Kind::kCall) {
    text_.space.clear();
    calls.push_back(
        {whole_calls_, "call_" + make_id(mix_bits(id_key_) + whole_calls_, kIdLength), part.bytes});
  } else if (part.kind == Kind::kCallEnd) {
    ++whole_calls_;
  } else if (const std::string text = arguments_.push(part.bytes); !text.empty()) {
    if (calls.empty()) calls.push_back({.index = whole_calls_});
    calls.back().arguments += text;
  }
}

void ReplyWriter::finish(Delta& delta, bool whole) {
  if (whole) write_characters(written_.finish(), delta);
  write_text(stops_.finish(), delta);
  delta.text += std::exchange(text_.space, {});
}

}  // namespace rushlight::chat
