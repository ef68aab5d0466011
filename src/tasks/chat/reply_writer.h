#pragma once

#include "base/utf8.h"
#include "rushlight/reply.h"
#include "tasks/chat/reply_reader.h"
#include "tasks/stop_strings.h"

namespace rushlight::chat {

// Turns a reply's parts into deltas: whole characters, no white space around the reasoning or before a
// call, and nothing from a stop string on. Stop strings are looked for in free text alone, so none can
// cut a thought, a call or a constrained answer in half.
class ReplyWriter {
 public:
  // The ids of calls depend on `id_key` alone.
  ReplyWriter(const ReplyRules& rules, const GenerationOptions& options, std::uint64_t id_key);

  void write(const std::vector<Part>& parts, Delta& delta);
  // Lets go of the text that is held back. Half a character is left out unless `whole`.
  void finish(Delta& delta, bool whole);

  // Empty unless one has ended the reply.
  const std::string& stop_string() const { return stops_.found(); }
  // The text that `json_schema` has bound, without any inline reasoning.
  const std::string& answer() const { return answer_; }
  int whole_calls() const { return whole_calls_; }

 private:
  // Holds white space back until more text follows it.
  struct SpaceHolder {
    std::string space;
    std::string push(std::string_view text);
  };

  void write_characters(const std::string& text, Delta& delta);
  void write_text(const std::string& text, Delta& delta);
  void write_call(const Part& part, Delta& delta);

  StopStrings stops_;
  bool inline_reasoning_;
  bool keeps_answer_;
  bool calls_possible_;
  std::string opened_thought_;
  std::uint64_t id_key_;

  Part::Kind kind_ = Part::Kind::kText;  // Of the bytes in `written_`.
  Utf8Stream written_;
  Utf8Stream arguments_;
  SpaceHolder text_;
  SpaceHolder reasoning_;
  std::string answer_;
  bool has_reasoning_ = false;
  int whole_calls_ = 0;
};

}  // namespace rushlight::chat
