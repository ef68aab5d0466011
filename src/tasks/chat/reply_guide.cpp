#include "tasks/chat/reply_guide.h"

#include <algorithm>
#include <bitset>
#include <utility>

#include "base/error.h"

namespace rushlight::chat {
namespace {

constexpr int kLongestCharacter = 4;  // In bytes.

// Whether a reader can take the first two bytes of a text. Where markers must come, that rules out nearly
// every token for a few hundred trials.
class StartFilter {
 public:
  explicit StartFilter(const ReplyReader& reader) : reader_(reader) {}

  bool passes(std::string_view text) {
    size_t key = 0;
    for (size_t length = 1; length <= std::min<size_t>(2, text.size()); ++length) {
      key = key * 256 + static_cast<unsigned char>(text[length - 1]) + 1;
      if (!tried_[key]) passed_[key] = ReplyReader(reader_).push(text.substr(0, length), false);
      tried_[key] = true;
      if (!passed_[key]) return false;
    }
    return true;
  }

 private:
  const ReplyReader& reader_;
  std::bitset<257 * 257> tried_;
  std::bitset<257 * 257> passed_;
};

}  // namespace

ReplyGuide::ReplyGuide(ReplyRules rules, const TokenPipeline& tokenizer, const std::set<Token>& end_tokens,
                       bool starts_text)
    : rules_(std::move(rules)),
      tokenizer_(tokenizer),
      end_tokens_(end_tokens),
      reader_(rules_),
      drop_space_(starts_text && tokenizer.drops_leading_space()) {}

// The rows that pad a model's vocabulary have no text.
std::string_view ReplyGuide::piece_of(Token token) const {
  if (std::cmp_greater_equal(token, tokenizer_.size())) return {};
  if (tokenizer_.is_control(token)) return tokenizer_.spelling(token);
  const std::string_view piece = tokenizer_.piece(token);
  return piece.substr(drop_space_ && piece.starts_with(' ') ? 1 : 0);
}

Token ReplyGuide::choose(Sampler& sampler, std::span<const float> logits) {
  if (forced_.empty() && reader_.in_reasoning() && rules_.thinking_budget) {
    const int excess = reasoning_tokens_ - *rules_.thinking_budget;
    if (excess >= (in_character() ? kLongestCharacter - 1 : 0)) close_reasoning();
  }
  if (forced_.empty()) {
    const Token token = sampler.propose(logits, rules_.enforced ? this : nullptr);
    // A model that would stop in mid-thought still owes its answer.
    if (!end_tokens_.contains(token) || reader_.may_end()) return token;
    close_reasoning();
  }
  const Token token = forced_.front();
  forced_.pop_front();
  return token;
}

bool ReplyGuide::in_character() const { return !Utf8Stream(characters_).finish().empty(); }

// The model may have begun the marker itself.
void ReplyGuide::close_reasoning() {
  const std::string rest = reader_.expected_markup();
  const std::vector<Token> tokens = tokens_for(rest.empty() ? "\n" + rules_.reasoning->closing : rest);
  if (tokens.empty()) fail("the tokenizer cannot spell {}", rules_.reasoning->closing);
  forced_.assign(tokens.begin(), tokens.end());
  reader_.forbid_reasoning();
}

void ReplyGuide::advance(Token token) {
  const bool is_control = std::cmp_greater_equal(token, tokenizer_.size()) || tokenizer_.is_control(token);
  reasoning_tokens_ += reader_.in_reasoning() ? 1 : 0;
  if (!reader_.push(piece_of(token), is_control)) fail("the reply cannot go on with token {}", token);
  if (rules_.thinking_budget) characters_.push(piece_of(token));
  drop_space_ = drop_space_ && is_control;
}

bool ReplyGuide::allows(Token token) const {
  if (end_tokens_.contains(token)) return reader_.in_reasoning() || reader_.may_end();
  if (std::cmp_greater_equal(token, tokenizer_.size()) || tokenizer_.spelling(token).empty()) return false;
  ReplyReader trial = reader_;
  return trial.push(piece_of(token), tokenizer_.is_control(token)) && trial.can_go_on();
}

void ReplyGuide::fill_mask(std::span<std::uint32_t> mask) const {
  const auto set = [&](Token token, bool allowed) {
    if (token < 0 || token / 32 >= std::ssize(mask)) return;
    std::uint32_t& word = mask[token / 32];
    word = (word & ~(1U << token % 32)) | (allowed ? 1U : 0U) << token % 32;
  };
  const ReplyReader::Judge judge = drop_space_ ? ReplyReader::Judge() : reader_.judge();
  std::vector<std::uint32_t> judged(std::max(mask.size(), judge.grammar ? judge.grammar->mask_words() : 0));
  if (judge.grammar) judge.grammar->fill_mask(judged);
  std::copy_n(judged.begin(), mask.size(), mask.begin());

  if (!judge.grammar || !judge.special_bytes.empty()) {
    std::bitset<256> special;
    for (const unsigned char byte : judge.special_bytes) special[byte] = true;
    StartFilter starts(reader_);
    for (Token token = 0; std::cmp_less(token, tokenizer_.size()); ++token) {
      const std::string_view piece = piece_of(token);
      if (judge.grammar && std::ranges::none_of(piece, [&](unsigned char byte) { return special[byte]; }))
        continue;
      set(token, (tokenizer_.is_control(token) || starts.passes(piece)) && allows(token));
    }
  }
  for (const Token token : end_tokens_) set(token, allows(token));
}

// As they would stand in the middle of a text.
std::vector<Token> ReplyGuide::tokens_for(const std::string& text) const {
  if (text.empty() || valid_utf8_prefix(text) < text.size()) return {};
  if (!tokenizer_.drops_leading_space()) return tokenizer_.encode(text, false);
  const std::vector<Token> tokens = tokenizer_.encode("\n" + text, false);
  const auto line_end =
      std::ranges::find_if(tokens, [&](Token token) { return piece_of(token).ends_with('\n'); });
  return {line_end == tokens.end() ? line_end : line_end + 1, tokens.end()};
}

std::vector<Token> ReplyGuide::expected(size_t most) const {
  if (!forced_.empty()) return {forced_.begin(), forced_.end()};
  if (!rules_.enforced) return {};
  const ReplyReader::Judge judge = reader_.judge();
  if (!judge.grammar) return tokens_for(reader_.expected_markup());
  std::vector<Token> tokens = judge.grammar->forced_tokens(most);
  if (judge.sees_all) return tokens;
  const auto special = std::ranges::find_if(tokens, [&](Token token) {
    return piece_of(token).find_first_of(judge.special_bytes) != std::string_view::npos;
  });
  return {tokens.begin(), special};
}

}  // namespace rushlight::chat
