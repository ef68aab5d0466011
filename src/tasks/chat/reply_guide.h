#pragma once

#include <deque>
#include <set>

#include "base/utf8.h"
#include "engine/sampler.h"
#include "tasks/chat/reply_reader.h"
#include "text/tokenizer/pipeline.h"

namespace rushlight::chat {

// The reader at the level of tokens: which may come next, which must, and which probably will.
class ReplyGuide final : public TokenFilter {
 public:
  // The tokenizer and `end_tokens` outlive the guide. A reply that `starts_text` loses the space that some
  // tokenizers put before a first word.
  ReplyGuide(ReplyRules rules, const TokenPipeline& tokenizer, const std::set<Token>& end_tokens,
             bool starts_text);
  ReplyGuide(const ReplyGuide&) = delete;
  ReplyGuide& operator=(const ReplyGuide&) = delete;

  Token choose(Sampler& sampler, std::span<const float> logits);
  // Any token but the one that ends the turn.
  void advance(Token token);
  // Guesses at what the rules will bring next.
  std::vector<Token> expected(size_t most) const;

  bool allows(Token token) const override;
  void fill_mask(std::span<std::uint32_t> mask) const override;

  const ReplyRules& rules() const { return rules_; }
  ReplyReader& reader() { return reader_; }
  int reasoning_tokens() const { return reasoning_tokens_; }

 private:
  std::string_view piece_of(Token token) const;
  std::vector<Token> tokens_for(const std::string& text) const;
  bool in_character() const;
  void close_reasoning();

  ReplyRules rules_;
  const TokenPipeline& tokenizer_;
  const std::set<Token>& end_tokens_;
  ReplyReader reader_;
  bool drop_space_;
  int reasoning_tokens_ = 0;
  Utf8Stream characters_;  // So that a budget cuts none in half.
  std::deque<Token> forced_;
};

}  // namespace rushlight::chat
