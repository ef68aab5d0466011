#include "text/tokenizer/character_map.h"

#include <openssl/evp.h>
#include <utf8proc.h>

#include <cstring>

#include "base/error.h"
#include "base/utf8.h"

namespace rushlight::tokenization {
namespace {

constexpr std::string_view kSubject = "precompiled_charsmap";

std::string bytes_of(const json::value& rules) {
  std::string bytes;
  if (const json::string* base64 = rules.if_string()) {
    bytes.resize(base64->size());
    const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                     reinterpret_cast<const unsigned char*>(base64->data()), base64->size());
    if (size < 0) fail("{} is not base64", kSubject);
    bytes.resize(size);
  } else {
    std::vector<int> numbers;
    convert(rules, kSubject, numbers);
    bytes.assign(numbers.begin(), numbers.end());
  }
  return bytes;
}

// The grapheme cluster that begins at `begin`.
inline std::string_view cluster_at(std::string_view text, size_t begin) {
  std::string_view last = character_at(text, begin);
  size_t end = begin + last.size();
  for (utf8proc_int32_t state = 0; end < text.size(); end += last.size()) {
    const char32_t before = code_point(last);
    last = character_at(text, end);
    const char32_t after = code_point(last);
    if (is_inert(before) && is_inert(after) && before != '\r') break;
    if (utf8proc_grapheme_break_stateful(before, after, &state)) break;
  }
  return text.substr(begin, end - begin);
}

// Pairs new characters with old ones in order. As in `tokenizers`, old ones left over are charged to
// the last character written, and to none at the very start of a text.
class Pairing {
 public:
  explicit Pairing(TextView text) : rewriter_(text) {}

  void replace(size_t old_characters, std::string_view replacement) {
    for_each_character(replacement, [&](std::string_view character) {
      flush();
      last_ = character;
      last_replaces_ = old_characters > 0 ? 1 : 0;
      old_characters -= last_replaces_;
    });
    last_replaces_ += old_characters;
  }

  void keep(std::string_view characters) {
    if (characters.empty()) return;
    flush();
    last_ = character_before(characters, characters.size());
    last_replaces_ = 1;
    rewriter_.keep(characters.substr(0, characters.size() - last_.size()));
  }

  Text finish() {
    flush();
    return rewriter_.finish();
  }

 private:
  void flush() {
    if (!last_.empty()) rewriter_.write(last_, last_replaces_);
  }

  Rewriter rewriter_;
  std::string_view last_;
  size_t last_replaces_ = 0;
};

}  // namespace

CharacterMap::CharacterMap(const json::value& rules) {
  const std::string bytes = bytes_of(rules);
  std::uint32_t trie_bytes = 0;
  if (bytes.size() >= sizeof trie_bytes) std::memcpy(&trie_bytes, bytes.data(), sizeof trie_bytes);
  if (trie_bytes == 0 || trie_bytes % 4 != 0 || trie_bytes > bytes.size() - sizeof trie_bytes) {
    fail("{} is damaged: its {} bytes cannot hold a table of {}", kSubject, bytes.size(), trie_bytes);
  }
  units_.resize(trie_bytes / 4);
  std::memcpy(units_.data(), &bytes[sizeof trie_bytes], trie_bytes);
  replacements_ = bytes.substr(sizeof trie_bytes + trie_bytes);
  require_utf8(replacements_, kSubject);
}

inline std::optional<std::string_view> CharacterMap::look_up(std::string_view key) const {
  constexpr std::uint32_t kIsValue = 1U << 31;
  constexpr std::uint32_t kHasValue = 1U << 8;
  const auto unit_at = [&](size_t node) { return node < units_.size() ? units_[node] : ~0U; };
  const auto offset = [](std::uint32_t unit) { return (unit >> 10) << ((unit & 1U << 9) >> 6); };
  size_t node = offset(units_[0]);
  for (const unsigned char byte : key) {
    const std::uint32_t unit = unit_at(node ^= byte);
    if (byte == 0 || (unit & (kIsValue | 0xFF)) != byte) break;
    node ^= offset(unit);
    if (!(unit & kHasValue)) continue;
    const size_t start = unit_at(node) & ~kIsValue;
    if (start >= replacements_.size() || is_continuation(replacements_[start]) ||
        std::strlen(&replacements_[start]) > kMaxReplacementBytes) {
      fail("{} is damaged: it has no replacement at offset {}", kSubject, start);
    }
    return &replacements_[start];
  }
  return std::nullopt;
}

Text CharacterMap::operator()(TextView text) const {
  constexpr size_t kMaxClusterBytes = 5;  // Longer clusters are mapped a character at a time.
  Pairing pairing(text);
  size_t kept = 0;
  const auto map = [&](std::string_view characters) {
    const std::optional<std::string_view> replacement = look_up(characters);
    if (!replacement) return false;
    const size_t at = characters.data() - text.bytes.data();
    pairing.keep(text.bytes.substr(kept, at - kept));
    pairing.replace(count_characters(characters), *replacement);
    kept = at + characters.size();
    return true;
  };
  for (size_t at = 0; at < text.bytes.size();) {
    const std::string_view cluster = cluster_at(text.bytes, at);
    at += cluster.size();
    const bool is_mapped = cluster.size() <= kMaxClusterBytes && map(cluster);
    if (!is_mapped && cluster.size() > character_at(cluster, 0).size()) for_each_character(cluster, map);
  }
  pairing.keep(text.bytes.substr(kept));
  return pairing.finish();
}

}  // namespace rushlight::tokenization
