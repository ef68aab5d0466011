#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tasks/chat/argument_reader.h"
#include "tasks/chat/pattern.h"
#include "tasks/chat/reply_rules.h"

namespace rushlight::chat {

// A stretch of a reply. All but the last three kinds are the model's own bytes, in order.
struct Part {
  enum class Kind {
    kText,
    kReasoning,
    kFrame,   // The markers and white space around reasoning.
    kMarkup,  // Calls, as written.
    kCall,    // The name of the tool.
    kArguments,
    kCallEnd,
  };

  Kind kind;
  std::string bytes;
};

// Splits a reply into its parts, and refuses whatever breaks its rules. It reads bytes, so it does not
// matter where tokens break. A copy goes its own way, which is how a token is tried.
class ReplyReader {
 public:
  // The rules outlive the reader.
  explicit ReplyReader(const ReplyRules& rules);

  // False if the reply cannot go on so, and the reader is then of no more use. The bytes of a control
  // token count only as part of a marker.
  bool push(std::string_view bytes, bool is_control);
  // Whether bytes that are held back as the start of a marker can still come to anything.
  bool can_go_on() const;
  // Lets go of those bytes.
  void finish(bool ends_turn);
  std::vector<Part> take_parts() { return std::exchange(parts_, {}); }

  bool in_reasoning() const { return place_ == Place::kReasoning; }
  // The reply so far is a valid one.
  bool may_end() const;
  // It is, and nothing may follow.
  bool must_end() const;
  void forbid_reasoning() { reasoning_forbidden_ = true; }

  // Where a grammar alone decides on text that has none of some bytes.
  struct Judge {
    const TokenMatcher* grammar = nullptr;
    std::string_view special_bytes;
    bool sees_all = false;  // What it forces is then written as it is.
  };
  Judge judge() const;
  // The usual spelling of the markers that must come next, if any.
  std::string expected_markup() const;

 private:
  enum class Place { kStart, kReasoning, kText, kAnswer, kHead, kArguments, kTail, kAfterCall, kEnd };
  enum class Step {
    kOpenThought,
    kCloseThought,
    kOpenAnswer,
    kBreak,
    kOpenCall,
    kInArguments,
    kCloseCall,
    kEnd
  };

  struct Exit {
    std::string_view pattern;
    Step step;
  };

  std::vector<Exit> exits() const;
  // The first exit that the held bytes may be the start of, and that the rules allow.
  std::optional<PatternMatch> open_exit() const;
  bool settle(bool at_end);
  bool release_byte();
  bool take_exit(const Exit& exit, std::optional<size_t> tool);
  bool take_byte(char byte, bool is_control);
  bool take_first_byte(char byte);
  bool pass_on_arguments();
  void close_call();
  void drop_space();
  void emit(Part::Kind kind, std::string_view bytes);

  const ReplyRules* rules_;
  Place place_ = Place::kStart;
  std::string held_;
  std::string held_is_control_;  // For each of those bytes.
  std::vector<Part> parts_;

  std::string space_;  // At the start, until it is known whether a marker follows.
  int skipped_ = 0;    // Spaces and markers since the last thought or text.
  bool after_marker_ = false;
  bool may_think_ = true;
  bool reasoning_forbidden_ = false;
  std::optional<TokenMatcher> answer_;
  std::optional<ArgumentReader> arguments_;
};

}  // namespace rushlight::chat
