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

// Whole pages are shared. The page that the sequence goes on in, and the state, are copied.
SequenceCache CacheStore::resume(const std::string& key, std::span<const Token> tokens) {
  SequenceCache empty{.pages = std::vector<PageTable>(shape_.groups.size())};
  const PrefixCache::Match match = prefixes_.find(key, tokens);
  if (!match.cache) return empty;
  const SequenceCache source = *match.cache;  // Making room may evict its entry.
  SequenceCache cache{.length = match.length, .pages = source.pages};
  const int whole_pages = match.length / kPageTokens;
  for (PageTable& table : cache.pages) table.resize(whole_pages);
  slide_windows(cache);
  if (!grow(cache, match.length)) return empty;
  for (size_t group = 0; group < shape_.groups.size() && match.length % kPageTokens != 0; ++group) {
    device_.copy(cache.pages[group].back().get(), source.pages[group][whole_pages].get(),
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
    while (cache.pages[group].size() < pages)
      cache.pages[group].push_back(pool_.take(shape_.groups[group].page_bytes));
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
