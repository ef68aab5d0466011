#include "text/tokenizer/merge_table.h"

#include <string>
#include <utility>

#include "base/error.h"

namespace rushlight::tokenization {
namespace {

std::pair<std::string_view, std::string_view> halves_of(const json::value& merge) {
  if (const json::string* line = merge.if_string()) {
    const std::string_view text = *line;
    const size_t space = text.find(' ', 1);
    if (space != std::string_view::npos) return {text.substr(0, space), text.substr(space + 1)};
  } else if (const json::array* pair = merge.if_array()) {
    if (pair->size() == 2 && pair->front().is_string() && pair->back().is_string()) {
      return {pair->front().get_string(), pair->back().get_string()};
    }
  }
  fail("a merge must be a pair of tokens, not {:.60}", to_json_text(merge));
}

}  // namespace

MergeTable::MergeTable(const json::array& merges, const Vocabulary& vocabulary,
                       std::string_view continuation_prefix) {
  if (merges.size() > kMaxRank) fail("there are {} merges; at most {} are allowed", merges.size(), kMaxRank);
  filter_.resize(merges.size() / 4 + 1);
  slots_.assign(merges.size() * 2 + 1, kFree);
  results_.reserve(merges.size());
  const auto id_of = [&](std::string_view spelling) {
    const std::optional<Token> id = vocabulary.find(spelling);
    if (!id)
      fail("merge {} needs the token \"{:.60}\", which the vocabulary lacks", results_.size(), spelling);
    return *id;
  };
  std::string joined;
  for (const json::value& merge : merges) {
    auto [left, right] = halves_of(merge);
    const std::uint64_t key = key_of(id_of(left), id_of(right));
    const std::uint64_t hash = hash_number(key);
    filter_[first_slot(hash, filter_.size())] |= filter_bit(hash);
    slots_[slot_of(key, hash)] = key << kRankBits | results_.size();
    if (right.starts_with(continuation_prefix)) right.remove_prefix(continuation_prefix.size());
    results_.push_back(id_of(joined.assign(left).append(right)));
  }
}

}  // namespace rushlight::tokenization
