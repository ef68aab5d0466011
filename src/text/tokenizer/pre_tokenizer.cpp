#include "text/tokenizer/pre_tokenizer.h"

#include <algorithm>

#include "base/error.h"
#include "text/tokenizer/byte_spelling.h"
#include "text/tokenizer/unicode_age.h"

namespace rushlight::tokenization {
namespace {

constexpr std::string_view kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
constexpr std::string_view kPunctuation = R"(\p{P}$+<=>^`|~\x{166D}\x{111C9})";  // The last two once were.

Text add_prefix_space(TextView text) { return prepend(text.bytes.starts_with(' ') ? "" : " ", text); }

Text mark_spaces(const Metaspace& metaspace, TextView text) {
  const std::string_view mark = metaspace.mark;
  const bool wants_prefix = metaspace.prepend == Metaspace::Prepend::kAlways ||
                            (metaspace.prepend == Metaspace::Prepend::kFirst && text.at_start);
  const bool has_prefix = text.bytes.starts_with(' ') || text.bytes.starts_with(mark);
  Text marked = prepend(wants_prefix && !has_prefix ? mark : "", text);
  if (text.bytes.find(' ') == std::string_view::npos) return marked;
  return Pattern::literal(" ").replace(marked.view(), mark);
}

}  // namespace

PreTokenizer::Split::Behavior PreTokenizer::Split::behavior_of(const json::object& settings) {
  const auto name = get_or<std::string>(settings, "behavior", "Isolated");
  if (name == "Removed") return Behavior::kRemoved;
  if (name == "Isolated") return Behavior::kIsolated;
  if (name == "MergedWithPrevious") return Behavior::kMergedWithPrevious;
  if (name == "MergedWithNext") return Behavior::kMergedWithNext;
  if (name == "Contiguous") return Behavior::kContiguous;
  fail("the split behavior {} is not supported", name);
}

template <class Visit>
void PreTokenizer::Split::apply(const TextView& text, Visit&& visit) const {
  size_t word_begin = 0;
  size_t word_end = 0;
  bool was_match = false;
  const auto end_word = [&] {
    const bool removed = was_match && behavior == Behavior::kRemoved;
    if (word_begin < word_end && !removed) visit(text.slice(word_begin, word_end));
    word_begin = word_end;
  };
  const auto take = [&](size_t end, bool is_match) {
    const bool joins = (behavior == Behavior::kContiguous && is_match == was_match) ||
                       (behavior == Behavior::kMergedWithPrevious && is_match && !was_match) ||
                       (behavior == Behavior::kMergedWithNext && was_match && !is_match);
    if (!joins) end_word();
    word_end = end;
    was_match = is_match;
  };
  pattern.for_each_match(text.bytes, [&](size_t begin, size_t end) {
    if (begin > word_end) take(begin, invert);
    take(end, !invert);
  });
  if (word_end < text.bytes.size()) take(text.bytes.size(), invert);
  end_word();
}

PreTokenizer::PreTokenizer(const json::object& description) {
  const std::vector<Step> steps = steps_of(description, "pre_tokenizer", "pretokenizers");
  if (std::ranges::count(steps, "ByteLevel", &Step::type) > 1) fail("the pre_tokenizer has ByteLevel twice");
  for (const Step& step : steps) {
    if (leaves_bytes_to_spell_) stages_.emplace_back([](TextView text) { return spell_bytes(text); });
    add(step);
    leaves_bytes_to_spell_ = step.type == "ByteLevel";
  }
}

void PreTokenizer::add(const Step& step) {
  using enum Split::Behavior;
  const auto& [type, settings] = step;
  const auto split = [&](Pattern pattern, Split::Behavior behavior, bool invert = false) {
    stages_.emplace_back(Split{std::move(pattern), behavior, invert});
  };
  const auto keep_matches = [&](std::string_view words) { split(Pattern::regex(words), kRemoved, true); };
  if (type == "Split") {
    split(Pattern::from_settings(settings), Split::behavior_of(settings), get_or(settings, "invert", false));
  } else if (type == "ByteLevel") {
    if (get_or(settings, "add_prefix_space", true)) stages_.emplace_back(add_prefix_space);
    if (get_or(settings, "use_regex", true)) split(Pattern::regex(kGpt2Words), kIsolated);
  } else if (type == "Metaspace") {
    const Metaspace metaspace(settings);
    stages_.emplace_back(std::bind_front(mark_spaces, metaspace));
    if (get_or(settings, "split", true)) split(Pattern::literal(metaspace.mark), kMergedWithNext);
  } else if (type == "BertPreTokenizer") {
    keep_matches(fmt::format(R"((?:[^\s{0}]++|(?=[{0}])[{1}])++|[{0}])", kPunctuation, kAfterUnicode8));
  } else if (type == "Whitespace") {
    keep_matches(fmt::format(R"([{0}]+|[^{0}\s]+)", kWordCharacters));
  } else if (type == "WhitespaceSplit") {
    keep_matches(R"(\S+)");
  } else if (type == "Punctuation") {
    split(Pattern::regex(fmt::format("[{}](?<![{}])", kPunctuation, kAfterUnicode8)),
          Split::behavior_of(settings));
  } else if (type == "Digits") {
    split(Pattern::regex(R"(\p{N})"), get_or(settings, "individual_digits", false) ? kIsolated : kContiguous);
  } else if (type == "CharDelimiterSplit") {
    split(Pattern::literal(get<std::string>(settings, "delimiter")), kRemoved);
  } else {
    fail("the pre-tokenizer {} is not supported", type);
  }
}

void PreTokenizer::run(size_t stage, const TextView& text, const Sink& sink) const {
  if (stage == stages_.size()) {
    sink(text);
  } else if (const auto* split = std::get_if<Split>(&stages_[stage])) {
    split->apply(text, [&](const TextView& word) { run(stage + 1, word, sink); });
  } else {
    run(stage + 1, std::get<Rewrite>(stages_[stage])(text).view(), sink);
  }
}

}  // namespace rushlight::tokenization
