#include "text/grammar/token_index.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/utf8.h"
#include "text/tokenizer/pipeline.h"

namespace rushlight::grammar {
namespace {

constexpr size_t kCacheBytes = 32 << 20;

// In characters. Zero unless all are whole and plain.
size_t plain_length(std::string_view bytes) {
  if (valid_utf8_prefix(bytes) < bytes.size()) return 0;
  const std::u32string characters = code_points(bytes);
  const auto is_plain = [](char32_t character) { return TokenIndex::plain_characters().contains(character); };
  return std::ranges::all_of(characters, is_plain) ? characters.size() : 0;
}

}  // namespace

std::shared_ptr<const TokenIndex> TokenIndex::of(const std::shared_ptr<const TokenPipeline>& tokenizer) {
  static std::mutex mutex;
  static std::map<std::weak_ptr<const TokenPipeline>, std::shared_ptr<const TokenIndex>, std::owner_less<>>
      made;
  const std::lock_guard lock(mutex);
  std::erase_if(made, [](const auto& entry) { return entry.first.expired(); });
  std::shared_ptr<const TokenIndex>& index = made[tokenizer];
  if (!index) index = std::make_shared<TokenIndex>(*tokenizer);
  return index;
}

const CharacterSet& TokenIndex::plain_characters() {
  static const CharacterSet plain = ~CharacterSet{{0, 0x1F}, {'"', '"'}, {'\\', '\\'}, {0x2028, 0x2029}};
  return plain;
}

std::string_view TokenIndex::bytes(const TokenPipeline& tokenizer, Token token) {
  if (token < 0 || static_cast<size_t>(token) >= tokenizer.size() || tokenizer.is_control(token)) return {};
  const std::string_view piece = tokenizer.piece(token);
  return piece.size() <= kMaxTokenBytes ? piece : std::string_view();
}

TokenIndex::TokenIndex(const TokenPipeline& tokenizer)
    : mask_words((tokenizer.size() + 31) / 32),
      plain(kMaxPlainLength + 1, Mask(mask_words)),
      strings(kCacheBytes) {
  std::vector<TokenTrie::Entry> entries;
  std::vector<TokenTrie::Entry> unusual;
  std::vector<TokenTrie::Entry> quoted;
  for (Token token = 0; static_cast<size_t>(token) < tokenizer.size(); ++token) {
    const std::string_view piece = bytes(tokenizer, token);
    if (piece.empty()) continue;
    longest_token = std::max<int>(longest_token, piece.size());
    entries.push_back({piece, token});
    if (const size_t length = plain_length(piece); length > 0 && length < plain.size()) {
      allow(plain[length], {&token, 1});
    } else {
      unusual.push_back({piece, token});
    }
    if (const size_t quote = piece.find('"'); quote != std::string_view::npos) {
      quoted.push_back({piece.substr(quote + 1), token});
    }
  }
  for (size_t length = 1; length < plain.size(); ++length) {
    std::ranges::transform(plain[length], plain[length - 1], plain[length].begin(), std::bit_or());
  }
  all = TokenTrie(std::move(entries));
  not_plain = TokenTrie(std::move(unusual));
  after_quote = TokenTrie(std::move(quoted));
}

}  // namespace rushlight::grammar
