#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "text/tokenizer/hash.h"
#include "text/tokenizer/vocabulary.h"

namespace rushlight::tokenization {

// What two neighbouring tokens become. The lowest rank goes first.
struct Merge {
  static constexpr std::uint32_t kNever = ~0U;

  std::uint32_t rank = kNever;
  Token id = 0;
};

// A BPE's list of merges, by the ids of each pair.
class MergeTable {
 public:
  // Each merge is "left right" or ["left", "right"]. The right half loses `continuation_prefix` in it.
  MergeTable(const json::array& merges, const Vocabulary& vocabulary, std::string_view continuation_prefix);

  Merge find(Token left, Token right) const {
    const std::uint64_t key = key_of(left, right);
    const std::uint64_t hash = hash_number(key);
    if (!(filter_[first_slot(hash, filter_.size())] & filter_bit(hash))) return {};
    const std::uint64_t slot = slots_[slot_of(key, hash)];
    if (slot == kFree) return {};
    const std::uint32_t rank = slot & kMaxRank;
    return {rank, results_[rank]};
  }

 private:
  static constexpr int kRankBits = 64 - 2 * Vocabulary::kIdBits;
  static constexpr std::uint64_t kMaxRank = (1 << kRankBits) - 1;
  static constexpr std::uint64_t kFree = ~0ULL;

  static std::uint64_t key_of(std::uint64_t left, std::uint64_t right) {
    return left << Vocabulary::kIdBits | right;
  }

  static std::uint64_t filter_bit(std::uint64_t hash) { return std::uint64_t{1} << (hash & 63); }

  size_t slot_of(std::uint64_t key, std::uint64_t hash) const {
    size_t at = first_slot(hash, slots_.size());
    while (slots_[at] >> kRankBits != key && slots_[at] != kFree) at = at + 1 == slots_.size() ? 0 : at + 1;
    return at;
  }

  // Most pairs have no merge. A bit for each hash, few enough to stay in the cache, turns them away.
  std::vector<std::uint64_t> filter_;
  std::vector<std::uint64_t> slots_;  // A key above a rank.
  std::vector<Token> results_;        // By rank.
};

}  // namespace rushlight::tokenization
