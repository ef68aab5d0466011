#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <bit>
#include <bitset>
#include <utility>

#include "base/error.h"
#include "text/tokenizer/merge_table.h"
#include "text/tokenizer/subword_model.h"

namespace rushlight::tokenization {
namespace {

constexpr size_t kUsualSymbols = 256;  // Words up to this long allocate nothing.

// A tournament tree over the pairs of a word: the lowest rank wins, and among equals the leftmost.
class Tournament {
 public:
  // A full tree makes every update the same length, which the processor can predict.
  explicit Tournament(size_t pairs) : pairs_(std::bit_ceil(pairs)), nodes_(2 * pairs_, ~std::uint64_t{0}) {}

  // Each pair is entered once, before `start`.
  void enter(size_t pair, std::uint64_t rank) { nodes_[pairs_ + pair] = rank << 32 | pair; }
  void start() {
    for (size_t node = pairs_ - 1; node > 0; --node)
      nodes_[node] = std::min(nodes_[2 * node], nodes_[2 * node + 1]);
  }

  void update(size_t pair, std::uint64_t rank) {
    std::uint64_t best = rank << 32 | pair;
    for (size_t node = pairs_ + pair; node > 1; node /= 2) {
      nodes_[node] = best;
      best = std::min(best, nodes_[node ^ 1]);
    }
    nodes_[1] = best;
  }

  bool has_winner() const { return nodes_[1] >> 32 != Merge::kNever; }
  std::uint32_t winner() const { return static_cast<std::uint32_t>(nodes_[1]); }

 private:
  size_t pairs_;
  boost::container::small_vector<std::uint64_t, 2 * kUsualSymbols> nodes_;
};

// An integer that falls as `score` rises.
std::uint32_t rank_of_score(double score) {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(score) + 0.0F);
  return bits >> 31 ? bits : 0x7FFFFFFF - bits;
}

// Starts from characters, and joins the best pair of neighbours until none can be joined. Pairs are
// ranked by a list of merges or, as in SentencePiece, by the score of the token that they make.
class Bpe final : public SubwordModel {
 public:
  Bpe(const json::object& settings, const Vocabulary& vocabulary, const json::array* merges,
      const std::vector<double>& scores)
      : SubwordModel(settings, vocabulary),
        prefix_(get_or<std::string>(settings, "continuing_subword_prefix", "")),
        suffix_(get_or<std::string>(settings, "end_of_word_suffix", "")),
        fuse_unknown_(get_or(settings, "fuse_unk", false)),
        ignore_merges_(get_or(settings, "ignore_merges", false)) {
    if (merges) {
      merges_.emplace(*merges, vocabulary, prefix_);
    } else {
      ranks_.resize(scores.size());
      std::ranges::transform(scores, ranks_.begin(), rank_of_score);
    }
    for (char32_t code = 0; code < common_characters_.size(); ++code) {
      common_characters_[code] = vocabulary.find_learned(to_utf8(code));
    }
    if (!has_affixes() && !ignore_merges_ && vocabulary.find_learned(kSpaceMark)) find_cuts();
  }

  void encode(std::string_view word, Controls controls, std::vector<Subword>& subwords) const override {
    if (const auto whole = ignore_merges_ ? find_usable(word, controls) : std::nullopt) {
      subwords.push_back({*whole, 0, static_cast<std::uint32_t>(word.size())});
      return;
    }
    split_into_characters(word, subwords);
    if (subwords.size() < 2) return;
    if (merges_) {
      merge(subwords, controls,
            [&](const Subword& left, const Subword& right) { return merges_->find(left.id, right.id); });
    } else {
      merge(subwords, controls, [&](const Subword& left, const Subword& right) {
        const auto id = vocabulary_.find_learned(word.substr(left.begin, right.end - left.begin));
        return id ? Merge{ranks_[*id], *id} : Merge{};
      });
    }
  }

  // SentencePiece makes one word of a whole text, but hardly a token has a space after its start.
  size_t independent_prefix(std::string_view word) const override {
    if (cuts_after_.none()) return word.size();
    size_t at = 0;
    while ((at = word.find(kSpaceMark, at + 1)) != std::string_view::npos) {
      if (cuts_after_[static_cast<unsigned char>(word[at - 1])]) return at;
    }
    return word.size();
  }

 private:
  bool has_affixes() const { return !prefix_.empty() || !suffix_.empty(); }

  void find_cuts() {
    cuts_after_.set();
    for (Token id = 0; id < vocabulary_.size(); ++id) {
      const std::string_view spelling = vocabulary_.spelling(id);
      for (size_t at = 0; (at = spelling.find(kSpaceMark, at + 1)) != std::string_view::npos;) {
        cuts_after_.reset(static_cast<unsigned char>(spelling[at - 1]));
      }
    }
  }

  std::optional<Token> find_character(std::string_view character, std::string_view word) const {
    if (has_affixes()) {
      return vocabulary_.find_learned(fmt::format("{}{}{}", character.begin() == word.begin() ? "" : prefix_,
                                                  character, character.end() == word.end() ? suffix_ : ""));
    }
    const char32_t code = code_point(character);
    return code < common_characters_.size() ? common_characters_[code] : vocabulary_.find_learned(character);
  }

  // A character with no token of any kind is dropped and, as in `tokenizers`, takes up no room.
  void split_into_characters(std::string_view word, std::vector<Subword>& symbols) const {
    symbols.resize(word.size());
    size_t count = 0;
    std::uint32_t end = 0;
    const auto append = [&](Token id, std::uint32_t length) {
      symbols[count++] = {id, end, end + length};
      end += length;
    };
    bool after_unknown = false;
    for_each_character(word, [&](std::string_view character) {
      const bool fuses = std::exchange(after_unknown, false) && fuse_unknown_;
      if (const std::optional<Token> id = find_character(character, word)) {
        append(*id, character.size());
      } else if (has_byte_tokens(character)) {
        for (const char byte : character) append(byte_token_id(byte), 1);
      } else if (has_unknown()) {
        if (!fuses) append(unknown(character), 0);
        symbols[count - 1].end = end += character.size();
        after_unknown = true;
      }
    });
    symbols.resize(count);
  }

  template <class FindMerge>
  void merge(std::vector<Subword>& symbols, Controls controls, FindMerge&& find_merge) const {
    // The symbols that remain are a linked list. Pair i is symbol i and the next.
    struct Link {
      std::uint32_t previous, next;
      Token merged;
    };
    const std::uint32_t count = symbols.size();
    boost::container::small_vector<Link, kUsualSymbols> links(count + 1, boost::container::default_init);
    const auto rank_pair = [&](std::uint32_t pair) {
      if (links[pair].next == count) return Merge::kNever;
      const Merge merge = find_merge(symbols[pair], symbols[links[pair].next]);
      links[pair].merged = merge.id;
      return is_usable(merge.id, controls) ? merge.rank : Merge::kNever;
    };

    Tournament tournament(count);
    for (std::uint32_t at = 0; at < count; ++at) {
      links[at] = {at - 1, at + 1};
      tournament.enter(at, rank_pair(at));
    }
    for (tournament.start(); tournament.has_winner();) {
      const std::uint32_t left = tournament.winner();
      const std::uint32_t right = links[left].next;
      symbols[left] = {links[left].merged, symbols[left].begin, symbols[right].end};
      links[left].next = links[right].next;
      links[links[left].next].previous = left;
      tournament.update(right, Merge::kNever);
      tournament.update(left, rank_pair(left));
      if (left > 0) tournament.update(links[left].previous, rank_pair(links[left].previous));
    }

    size_t kept = 0;
    for (std::uint32_t at = 0; at < count; at = links[at].next) symbols[kept++] = symbols[at];
    symbols.resize(kept);
  }

  std::string prefix_;  // Of every character but a word's first.
  std::string suffix_;  // Of a word's last character.
  bool fuse_unknown_;
  bool ignore_merges_;  // Whether a word that is a token is taken as it is.
  std::optional<MergeTable> merges_;
  std::vector<std::uint32_t> ranks_;                           // By id, when there is no list of merges.
  std::array<std::optional<Token>, 0x180> common_characters_;  // Takes in the byte-level alphabet.
  std::bitset<256> cuts_after_;                                // Bytes that no token has before a space mark.
};

}  // namespace

std::unique_ptr<const SubwordModel> make_bpe(const json::object& settings, const Vocabulary& vocabulary,
                                             const json::array* merges, const std::vector<double>& scores) {
  if (get_or(settings, "dropout", 0.0) != 0) fail("BPE dropout is for training, and is not supported");
  if (!merges && scores.empty()) fail("a BPE model needs a list of merges, or a score for each token");
  return std::make_unique<Bpe>(settings, vocabulary, merges, scores);
}

}  // namespace rushlight::tokenization
