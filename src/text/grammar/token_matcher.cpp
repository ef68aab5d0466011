#include "text/grammar/token_matcher.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "text/grammar/token_masks.h"
#include "text/tokenizer/pipeline.h"

namespace rushlight {

using namespace grammar;

namespace {

// The first `limit` of the bytes that may come next.
std::string next_bytes(const Position& position, size_t limit) {
  const ByteSet likely = position.likely_bytes();
  std::string bytes;
  for (size_t byte = 0; byte < likely.size() && bytes.size() < limit; ++byte) {
    if (likely[byte] && Position(position).advance(byte)) bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

struct TokenMatcher::Cursor {
  std::shared_ptr<const Rules> rules;
  std::shared_ptr<const TokenPipeline> tokenizer;
  std::shared_ptr<const TokenIndex> index;
  Position position;
  bool drops_space;

  std::optional<Position> after(Token token) const {
    std::string_view bytes = TokenIndex::bytes(*tokenizer, token);
    if (bytes.empty()) return std::nullopt;
    if (drops_space && bytes.starts_with(' ')) bytes.remove_prefix(1);
    Position next = position;
    return next.advance(bytes) ? std::optional(std::move(next)) : std::nullopt;
  }

  // The longest token within the text that must come next. None if a longer one may reach past that text,
  // since the model will most likely choose it.
  std::optional<Token> forced_token() const {
    const TokenTrie& trie = index->all;
    const TokenTrie::Node* node = drops_space ? trie.child(trie.root(), ' ') : &trie.root();
    std::optional<Token> longest;
    for (Position ahead = position; node;) {
      if (!trie.tokens(*node).empty()) longest = trie.tokens(*node).back();
      const std::string bytes = next_bytes(ahead, 2);
      if (bytes.size() != 1 || ahead.is_complete()) {
        const auto goes_on = [&](const auto& child) { return Position(ahead).advance(child.byte); };
        return std::ranges::any_of(trie.children(*node), goes_on) ? std::nullopt : longest;
      }
      ahead.advance(bytes);
      node = trie.child(*node, bytes.front());
    }
    return longest;
  }
};

TokenMatcher::TokenMatcher(const Grammar& grammar, std::shared_ptr<const TokenPipeline> tokenizer,
                           LeadingSpace leading_space) {
  std::shared_ptr<const TokenIndex> index = TokenIndex::of(tokenizer);
  const bool drops_space = leading_space == LeadingSpace::kDropped && tokenizer->drops_leading_space();
  cursor_ = std::make_unique<Cursor>(
      Cursor{grammar.rules_, std::move(tokenizer), std::move(index), Position(*grammar.rules_), drops_space});
}

TokenMatcher::TokenMatcher(const TokenMatcher& other) : cursor_(std::make_unique<Cursor>(*other.cursor_)) {}
TokenMatcher::TokenMatcher(TokenMatcher&& other) noexcept = default;
TokenMatcher& TokenMatcher::operator=(const TokenMatcher& other) { return *this = TokenMatcher(other); }
TokenMatcher& TokenMatcher::operator=(TokenMatcher&& other) noexcept = default;
TokenMatcher::~TokenMatcher() = default;

size_t TokenMatcher::mask_words() const { return cursor_->index->mask_words; }

void TokenMatcher::fill_mask(std::span<std::uint32_t> mask) const {
  if (mask.size() < mask_words()) {
    fail("a mask needs {} words, and this one has {}", mask_words(), mask.size());
  }
  std::ranges::fill(mask, 0);
  allow_tokens(cursor_->position, *cursor_->tokenizer, *cursor_->index, cursor_->drops_space,
               mask.first(mask_words()));
}

bool TokenMatcher::allows(Token token) const { return cursor_->after(token).has_value(); }

void TokenMatcher::advance(Token token) {
  std::optional<Position> next = cursor_->after(token);
  if (!next) fail("the constraint does not allow token {} here", token);
  cursor_->position = std::move(*next);
  cursor_->drops_space = false;
}

bool TokenMatcher::advance_bytes(std::string_view bytes) {
  Position next = cursor_->position;
  if (!next.advance(bytes)) return false;
  cursor_->position = std::move(next);
  cursor_->drops_space &= bytes.empty();
  return true;
}

bool TokenMatcher::is_complete() const { return cursor_->position.is_complete(); }

bool TokenMatcher::is_finished() const { return is_complete() && next_bytes(cursor_->position, 1).empty(); }

std::vector<Token> TokenMatcher::forced_tokens(size_t limit) const {
  std::vector<Token> tokens;
  for (TokenMatcher ahead = *this; tokens.size() < limit;) {
    const std::optional<Token> token = ahead.cursor_->forced_token();
    if (!token) break;
    ahead.advance(*token);
    tokens.push_back(*token);
  }
  return tokens;
}

}  // namespace rushlight
