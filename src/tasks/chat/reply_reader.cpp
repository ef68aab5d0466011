#include "tasks/chat/reply_reader.h"

#include <utility>

namespace rushlight::chat {
namespace {

using Extent = PatternMatch::Extent;
using Kind = Part::Kind;

constexpr int kMaxSkipped = 16;

}  // namespace

ReplyReader::ReplyReader(const ReplyRules& rules)
    : rules_(&rules),
      place_(rules.opened_thought.empty() ? Place::kStart : Place::kReasoning),
      after_marker_(rules.thought_closed),
      may_think_(!rules.thought_closed || !rules.enforced) {}

std::vector<ReplyReader::Exit> ReplyReader::exits() const {
  const ReasoningSyntax* reasoning = rules_->reasoning;
  const CallSyntax* calls = rules_->calls;
  std::vector<Exit> list;
  const auto add = [&](const auto& patterns, Step step) {
    for (const std::string_view pattern : patterns) list.push_back({pattern, step});
  };
  switch (place_) {
    case Place::kStart:
      if (reasoning) list.push_back({reasoning->opening, Step::kOpenThought});
      if (reasoning) add(reasoning->answer_openings, Step::kOpenAnswer);
      if (calls) add(calls->first_openings, Step::kOpenCall);
      [[fallthrough]];
    case Place::kText:
      if (reasoning) add(reasoning->breaks, Step::kBreak);
      if (calls) add(calls->openings, Step::kOpenCall);
      break;
    case Place::kReasoning:
      list.push_back({reasoning->closing, Step::kCloseThought});
      break;
    case Place::kHead:
      add(calls->heads, Step::kOpenCall);
      break;
    case Place::kArguments:
      add(arguments_->markers(), Step::kInArguments);
      break;
    case Place::kTail:
      add(calls->tails, Step::kCloseCall);
      break;
    case Place::kAfterCall:
      add(calls->closings, Step::kEnd);
      if (rules_->parallel) add(calls->separators, Step::kOpenCall);
      break;
    case Place::kAnswer:
      if (reasoning && answer_->is_complete()) add(reasoning->breaks, Step::kEnd);
      break;
    case Place::kEnd:
      break;
  }
  return list;
}

bool ReplyReader::push(std::string_view bytes, bool is_control) {
  for (const char byte : bytes) {
    held_ += byte;
    held_is_control_ += static_cast<char>(is_control);
    if (!settle(false)) return false;
  }
  return true;
}

// Takes markers and bytes from the front of what is held, until the rest might be the start of a marker.
bool ReplyReader::settle(bool at_end) {
  while (!held_.empty()) {
    bool waits = false;
    bool taken = false;
    for (const Exit& exit : exits()) {
      const PatternMatch found = match(exit.pattern, held_, rules_->tool_names);
      waits = waits || found.extent == Extent::kPartial;
      if (found.extent != Extent::kWhole) continue;
      drop_space();
      const bool is_frame = exit.step < Step::kOpenCall || place_ == Place::kAnswer;
      emit(is_frame ? Kind::kFrame : Kind::kMarkup, held_.substr(0, found.length));
      held_.erase(0, found.length);
      held_is_control_.erase(0, found.length);
      if (!take_exit(exit, found.tool)) return false;
      taken = true;
      break;
    }
    if (taken) continue;
    if (waits && !at_end) break;
    if (!release_byte()) return false;
  }
  return true;
}

bool ReplyReader::release_byte() {
  if (!take_byte(held_.front(), held_is_control_.front())) return false;
  held_.erase(0, 1);
  held_is_control_.erase(0, 1);
  return true;
}

bool ReplyReader::take_exit(const Exit& exit, std::optional<size_t> tool) {
  after_marker_ = true;
  switch (exit.step) {
    case Step::kOpenThought:
      place_ = Place::kReasoning;
      return !rules_->enforced || (may_think_ && !reasoning_forbidden_);
    case Step::kCloseThought:
      place_ = Place::kStart;
      may_think_ = false;
      skipped_ = 0;
      return true;
    case Step::kOpenAnswer:
    case Step::kBreak:
      place_ = Place::kStart;
      may_think_ = exit.step == Step::kBreak;
      if (rules_->must_call && exit.step == Step::kOpenAnswer) return false;
      return ++skipped_ <= kMaxSkipped || rules_->allows_free_text();
    case Step::kOpenCall:
      place_ = tool ? Place::kArguments : Place::kHead;
      if (!tool) return !rules_->tool_names.empty();
      emit(Kind::kCall, rules_->tool_names[*tool]);
      arguments_.emplace(rules_->calls->arguments, rules_->arguments[*tool]);
      return pass_on_arguments();
    case Step::kInArguments:
      return arguments_->take_marker(exit.pattern) && pass_on_arguments();
    case Step::kCloseCall:
      close_call();
      return true;
    case Step::kEnd:
      place_ = Place::kEnd;
  }
  return true;
}

bool ReplyReader::take_byte(char byte, bool is_control) {
  // With tools, a stray control token might open a call in some other syntax, which would then be lost.
  if (is_control) return place_ == Place::kReasoning || (!rules_->calls && !rules_->answer);
  const std::string_view bytes(&byte, 1);
  switch (place_) {
    case Place::kStart:
      return take_first_byte(byte);
    case Place::kAnswer:
      if (!answer_->advance_bytes(bytes)) return false;
      [[fallthrough]];
    case Place::kText:
      emit(Kind::kText, bytes);
      return true;
    case Place::kReasoning:
      emit(Kind::kReasoning, bytes);
      return true;
    case Place::kArguments:
      if (!arguments_->take_byte(byte)) return false;
      emit(Kind::kMarkup, bytes);
      return pass_on_arguments();
    default:
      return false;
  }
}

bool ReplyReader::take_first_byte(char byte) {
  const std::string_view bytes(&byte, 1);
  // The blank line after a thought is not the answer's, even if a regex would take it.
  const bool follows_marker = after_marker_ && byte == '\n' && space_.size() < 2 && skipped_ < kMaxSkipped;
  if (rules_->answer && !rules_->must_call && !follows_marker) {
    answer_ = rules_->answer;
    if (answer_->advance_bytes(bytes)) {
      drop_space();
      place_ = Place::kAnswer;
      emit(Kind::kText, bytes);
      return true;
    }
    answer_.reset();
  }
  if (is_space(byte) && (rules_->expects_markers || after_marker_) && ++skipped_ <= kMaxSkipped) {
    space_ += byte;
    return true;
  }
  if (!rules_->allows_free_text()) return false;
  if (after_marker_) drop_space();
  place_ = Place::kText;
  skipped_ = 0;
  emit(Kind::kText, std::exchange(space_, {}) + byte);
  return true;
}

bool ReplyReader::pass_on_arguments() {
  emit(Kind::kArguments, arguments_->take_json());
  if (!arguments_->is_complete()) return true;
  arguments_.reset();
  place_ = Place::kTail;
  if (rules_->calls->tails.empty()) close_call();
  return true;
}

void ReplyReader::close_call() {
  parts_.push_back({Kind::kCallEnd, {}});
  place_ = Place::kAfterCall;
  if (exits().empty()) place_ = Place::kEnd;
}

void ReplyReader::drop_space() { emit(Kind::kFrame, std::exchange(space_, {})); }

void ReplyReader::emit(Kind kind, std::string_view bytes) {
  if (bytes.empty()) return;
  if (parts_.empty() || parts_.back().kind != kind) parts_.push_back({kind, {}});
  parts_.back().bytes += bytes;
}

std::optional<PatternMatch> ReplyReader::open_exit() const {
  for (const Exit& exit : exits()) {
    const PatternMatch found = match(exit.pattern, held_, rules_->tool_names);
    if (found.extent == Extent::kPartial && ReplyReader(*this).take_exit(exit, std::nullopt)) return found;
  }
  return std::nullopt;
}

bool ReplyReader::can_go_on() const {
  if (held_.empty() || open_exit()) return true;
  ReplyReader trial = *this;
  do {
    if (!trial.release_byte() || !trial.settle(false)) return false;
  } while (!trial.held_.empty() && !trial.open_exit());
  return true;
}

void ReplyReader::finish(bool ends_turn) {
  if (held_is_control_.find('\1') != std::string::npos || !settle(true)) emit(Kind::kMarkup, held_);
  held_.clear();
  held_is_control_.clear();
  if (after_marker_ || !rules_->allows_free_text()) drop_space();
  emit(Kind::kText, std::exchange(space_, {}));
  if (ends_turn && place_ == Place::kTail) close_call();
}

bool ReplyReader::may_end() const {
  if (place_ >= Place::kHead) return place_ >= Place::kTail;
  // Models sometimes write a call inside their thought and stop, which would leave no call and no answer.
  if (in_reasoning() && !rules_->tool_names.empty()) return false;
  if (rules_->allows_free_text()) return true;
  ReplyReader trial = *this;
  if (rules_->must_call || !trial.settle(true)) return false;
  if (trial.place_ == Place::kStart) return rules_->answer->is_complete();
  return trial.place_ == Place::kAnswer && trial.answer_->is_complete();
}

bool ReplyReader::must_end() const {
  return place_ == Place::kEnd || (place_ == Place::kAnswer && answer_->is_finished());
}

ReplyReader::Judge ReplyReader::judge() const {
  if (!held_.empty()) return {};
  if (place_ == Place::kAnswer) return {&*answer_, "", true};
  if (place_ == Place::kStart && rules_->answer && !rules_->expects_markers)
    return {&*rules_->answer, "", true};
  if (place_ != Place::kArguments || arguments_->special_bytes().empty()) return {};
  return {&arguments_->schema(), arguments_->special_bytes(), arguments_->in_json()};
}

std::string ReplyReader::expected_markup() const {
  const bool only_markers = place_ == Place::kHead || place_ == Place::kTail || place_ == Place::kAfterCall ||
                            (place_ == Place::kArguments && arguments_->between_tags());
  const std::optional<PatternMatch> found = only_markers || held_.size() > 1 ? open_exit() : std::nullopt;
  return found ? spell_rest(*found, rules_->tool_names) : "";
}

}  // namespace rushlight::chat
