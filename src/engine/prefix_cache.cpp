#include "engine/prefix_cache.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace rushlight {
namespace {

// Lookup compares a prompt with each entry, at gigabytes a second.
constexpr size_t kMaxEntries = 256;

int common_length(std::span<const Token> left, std::span<const Token> right) {
  return static_cast<int>(std::ranges::mismatch(left, right).in1 - left.begin());
}

}  // namespace

bool PrefixCache::resumable(const SequenceCache& cache, int length) const {
  if (shape_.state_bytes > 0 && length != cache.length) return false;  // A state cannot be cut back.
  for (size_t group = 0; group < shape_.groups.size(); ++group) {
    const int first = first_visible_page(shape_.groups[group], length);
    if (first < divide_up(length, kPageTokens) && !cache.pages[group][first]) return false;
  }
  return true;
}

void PrefixCache::insert(const std::string& key, std::span<const Token> tokens, SequenceCache cache) {
  tokens = tokens.first(cache.length);
  for (PageTable& table : cache.pages) table.resize(divide_up(cache.length, kPageTokens));
  // An entry is of no more use if the new one can resume wherever it could, a page back included.
  entries_.remove_if([&](const Entry& old) {
    const int length = old.cache.length;
    const int earlier = std::max(length - kPageTokens, 0);
    return old.key == key && common_length(old.tokens, tokens) == length && resumable(cache, length) &&
           (resumable(cache, earlier) || !resumable(old.cache, earlier));
  });
  entries_.push_front({key, {tokens.begin(), tokens.end()}, std::move(cache)});
  if (entries_.size() > kMaxEntries) evict();
}

PrefixCache::Match PrefixCache::find(const std::string& key, std::span<const Token> tokens) {
  auto best = entries_.end();
  int best_length = 0;
  int shared = 0;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    int length = entry->key == key ? common_length(entry->tokens, tokens) : 0;
    // An image counts only if it is whole: its first tokens may see its last, and hold little of its digest.
    while (length > 0 && length < std::ssize(tokens) && tokens[length] < 0 && tokens[length - 1] < 0)
      --length;
    shared = std::max(shared, length);
    if (length > best_length && resumable(entry->cache, length)) {
      std::tie(best, best_length) = std::pair(entry, length);
    }
  }
  if (best == entries_.end()) return {.shared = shared};
  entries_.splice(entries_.begin(), entries_, best);
  return {&best->cache, best_length, shared};
}

bool PrefixCache::evict() {
  if (entries_.empty()) return false;
  entries_.pop_back();
  return true;
}

}  // namespace rushlight
