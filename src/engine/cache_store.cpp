#include "engine/cache_store.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace rushlight {
namespace {

// A shorter sequence would hold a whole page to save very little.
constexpr int kShortestKept = kPageTokens / 2;

}  // namespace

CacheStore::CacheStore(const CacheShape& shape, size_t memory, Device device)
    : shape_(shape), device_(std::move(device)), pool_(memory, device_.allocate), prefixes_(shape) {}

CacheStore::Resumed CacheStore::resume(const std::string& key, std::span<const Token> tokens) {
  const PrefixCache::Match match = prefixes_.find(key, tokens);
  Resumed resumed{.cache = match.cache ? take_over(*match.cache, match.length) : SequenceCache{}};
  resumed.cache.pages.resize(shape_.groups.size());
  if (match.shared >= match.length + kShortestKept) resumed.parting = match.shared;
  return resumed;
}

// Whole pages are shared. The page that the sequence goes on in, and the state, are copied.
// `source` is a copy, since making room may evict its entry.
SequenceCache CacheStore::take_over(SequenceCache source, int length) {
  const int whole_pages = length / kPageTokens;
  source.length = length;
  for (PageTable& table : source.pages) table.resize(divide_up(length, kPageTokens));
  slide_windows(source);
  SequenceCache cache{.length = length, .pages = source.pages};
  for (PageTable& table : cache.pages) table.resize(whole_pages);
  if (!grow(cache, length)) {
    // Every entry is gone now, so unless a running sequence holds the originals, they need no copy.
    const auto owned = [&](const PageTable& table) {
      return std::ssize(table) == whole_pages || table.back().use_count() == 1;
    };
    return std::ranges::all_of(source.pages, owned) ? std::move(source) : SequenceCache{};
  }
  for (size_t group = 0; group < shape_.groups.size() && length % kPageTokens != 0; ++group) {
    device_.copy(cache.pages[group].back().get(), source.pages[group].back().get(),
                 shape_.groups[group].page_bytes);
  }
  if (source.state) device_.copy(cache.state.get(), source.state.get(), shape_.state_bytes);
  return cache;
}

bool CacheStore::grow(SequenceCache& cache, int length) {
  const auto pages = static_cast<size_t>(divide_up(length, kPageTokens));
  size_t missing = cache.state ? 0 : shape_.state_bytes;
  for (size_t group = 0; group < shape_.groups.size(); ++group) {
    missing += shape_.groups[group].page_bytes * (pages - std::min(pages, cache.pages[group].size()));
  }
  if (!make_room(missing)) return false;
  if (shape_.state_bytes > 0 && !cache.state) cache.state = pool_.take(shape_.state_bytes);
  for (size_t group = 0; group < shape_.groups.size(); ++group) {
    while (cache.pages[group].size() < pages) {
      cache.pages[group].push_back(pool_.take(shape_.groups[group].page_bytes));
    }
  }
  return true;
}

Memory CacheStore::copy_state(const SequenceCache& cache) {
  if (!cache.state || !make_room(shape_.state_bytes)) return nullptr;
  Memory copy = pool_.take(shape_.state_bytes);
  device_.copy(copy.get(), cache.state.get(), shape_.state_bytes);
  return copy;
}

void CacheStore::slide_windows(SequenceCache& cache) const {
  for (size_t group = 0; group < shape_.groups.size(); ++group) {
    std::fill_n(cache.pages[group].begin(), first_visible_page(shape_.groups[group], cache.length), nullptr);
  }
}

void CacheStore::keep(const std::string& key, std::span<const Token> tokens, SequenceCache cache) {
  if (cache.length >= kShortestKept) prefixes_.insert(key, tokens, std::move(cache));
}

void CacheStore::shrink_to(size_t bytes) {
  while (pool_.lent() > bytes && prefixes_.size() > 2) prefixes_.evict();
}

bool CacheStore::make_room(size_t bytes) {
  while (pool_.available() < bytes) {
    if (!prefixes_.evict()) return false;
  }
  return true;
}

}  // namespace rushlight
