#pragma once

#include <list>
#include <span>
#include <string>

#include "engine/sequence_cache.h"

namespace rushlight {

// Sequences that were computed before, kept so that a new one can start where it parts from them.
class PrefixCache {
 public:
  struct Match {
    const SequenceCache* cache = nullptr;
    int length = 0;
    int shared = 0;  // The most tokens in common with any entry, whether or not they can be resumed.
  };

  explicit PrefixCache(CacheShape shape) : shape_(std::move(shape)) {}

  // `tokens` begins with those that `cache` covers. Sequences with different keys never meet.
  void insert(const std::string& key, std::span<const Token> tokens, SequenceCache cache);
  // The longest prefix of `tokens` that can be resumed. It counts as a use, and lasts until the next change.
  Match find(const std::string& key, std::span<const Token> tokens);
  // Drops the least recently used sequence, if there is one.
  bool evict();
  size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    std::string key;
    std::vector<Token> tokens;
    SequenceCache cache;
  };

  // Whether a sequence could go on from the first `length` tokens of `cache`.
  bool resumable(const SequenceCache& cache, int length) const;

  CacheShape shape_;
  std::list<Entry> entries_;  // Most recently used first.
};

}  // namespace rushlight
