#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "text/tokenizer/subword_model.h"

namespace rushlight::tokenization {
namespace {

// `tokenizers` reads a number as its digits over a power of ten, which can be an ulp off. That ulp decides
// between equally good ways to cut a word such as "-------", so the same error is made here.
double as_tokenizers_reads(double score) {
  char text[24];
  const auto [end, error] = std::to_chars(text, std::end(text), std::abs(score), std::chars_format::fixed);
  if (error != std::errc() || std::abs(score) >= 1e15) return score;
  std::uint64_t digits = 0;
  double scale = 0;
  for (const char character : std::string_view(text, end)) {
    if (character != '.') digits = digits * 10 + (character - '0');
    scale = character == '.' ? 1 : scale * 10;
  }
  return std::copysign(static_cast<double>(digits) / std::max(scale, 1.0), score);
}

// Takes the tokens whose scores have the highest sum, by Viterbi's algorithm.
class Unigram final : public SubwordModel {
 public:
  Unigram(const json::object& settings, const Vocabulary& vocabulary, const std::vector<double>& scores)
      : SubwordModel(settings, vocabulary), tokens_(learned_tokens()), scores_(scores.size()) {
    std::ranges::transform(scores, scores_.begin(), as_tokenizers_reads);
    unknown_score_ = std::ranges::min(scores_) - kUnknownPenalty;
  }

  void encode(std::string_view word, Controls controls, std::vector<Subword>& subwords) const override {
    const Paths paths = best_paths(word, controls);
    for (std::uint32_t end = word.size(); end > 0;) {
      const Token id = paths[end].last;
      std::uint32_t begin = paths[end].last_begin;
      while (id == kUnknown && begin > 0 && paths[begin].last == kUnknown) begin = paths[begin].last_begin;
      const std::string_view text = word.substr(begin, end - begin);
      if (id == kUnknown && has_byte_tokens(text)) {
        for (size_t left = text.size(); left > 0; --left)
          subwords.push_back({byte_token_id(text[left - 1]), begin, end});
      } else {
        subwords.push_back({id == kUnknown ? unknown(text) : id, begin, end});
      }
      end = begin;
    }
    std::ranges::reverse(subwords);
  }

 private:
  static constexpr double kUnknownPenalty = 10;
  static constexpr Token kUnknown = -1;
  static constexpr Token kUnreached = -2;

  struct Path {
    double score = 0;
    Token last = kUnreached;
    std::uint32_t last_begin = 0;
  };
  using Paths = boost::container::small_vector<Path, 128>;  // The best that ends at each byte.

  Paths best_paths(std::string_view word, Controls controls) const {
    Paths paths(word.size() + 1);
    for_each_character(word, [&](std::string_view character) {
      const std::uint32_t begin = character.data() - word.data();
      const auto offer = [&](size_t length, Token id, double score) {
        Path& path = paths[begin + length];
        score += paths[begin].score;
        if (path.last == kUnreached || score > path.score) path = {score, id, begin};
      };
      bool is_known = false;
      tokens_.for_each_prefix(word.substr(begin), [&](size_t length, Token id) {
        if (!is_usable(id, controls)) return;
        offer(length, id, scores_[id]);
        is_known |= length == character.size();
      });
      if (!is_known) offer(character.size(), kUnknown, unknown_score_);
    });
    return paths;
  }

  Trie tokens_;
  std::vector<double> scores_;
  double unknown_score_;
};

}  // namespace

std::unique_ptr<const SubwordModel> make_unigram(const json::object& settings, const Vocabulary& vocabulary,
                                                 const std::vector<double>& scores) {
  if (scores.empty()) fail("a Unigram model needs a score for each token");
  return std::make_unique<Unigram>(settings, vocabulary, scores);
}

}  // namespace rushlight::tokenization
