#include "text/tokenizer/post_processor.h"

#include <algorithm>

#include "base/error.h"

namespace rushlight::tokenization {
namespace {

constexpr size_t kMaxSpecialTokens = 1024;

// The id in a setting of the form ["[CLS]", 101].
Token id_in(const json::object& settings, std::string_view key) {
  const json::array& pair = as_array(require(settings, key), key);
  if (pair.size() != 2) fail("{} must be a token and its id", key);
  Token id = 0;
  convert(pair[1], key, id);
  return id;
}

std::vector<Token> ids_of(const json::value& special, const json::object& settings) {
  const json::object& special_tokens = as_object(require(settings, "special_tokens"), "special_tokens");
  const auto name = get<std::string>(as_object(special, "SpecialToken"), "id");
  return get<std::vector<Token>>(as_object(require(special_tokens, name), name), "ids");
}

std::optional<PairFrame> read_pair_template(const json::object& settings) {
  PairFrame frame;
  std::string texts;
  for (const json::value& entry : as_array(require(settings, "pair"), "pair")) {
    const json::object& item = as_object(entry, "a template's item");
    const json::value* special = find(item, "SpecialToken");
    const json::object& fields =
        as_object(special ? *special : require(item, "Sequence"), "a template's item");
    const int segment = get_or(fields, "type_id", 0);
    if (segment == 1 && texts == "A" && !frame.second_segment) frame.second_segment = frame.between.size();
    if (segment != (frame.second_segment ? 1 : 0)) return std::nullopt;
    if (!special) {
      texts += get<std::string>(fields, "id");
      continue;
    }
    std::vector<Token>& place = texts.empty() ? frame.before : texts == "A" ? frame.between : frame.after;
    std::ranges::copy(ids_of(*special, settings), std::back_inserter(place));
    if (place.size() > kMaxSpecialTokens) return std::nullopt;
  }
  return texts == "AB" ? std::optional(frame) : std::nullopt;
}

}  // namespace

PostProcessor::PostProcessor(const json::object& description, const Vocabulary& vocabulary) {
  const json::object* pair_template = nullptr;
  bool is_roberta = false;
  for (const auto& [type, settings] : steps_of(description, "post_processor", "processors")) {
    if (type == "TemplateProcessing") {
      add_template(settings);
      if (find(settings, "pair")) pair_template = &settings;
    } else if (type == "BertProcessing" || type == "RobertaProcessing") {
      before_.insert(before_.begin(), id_in(settings, "cls"));
      after_.push_back(id_in(settings, "sep"));
      is_roberta = type == "RobertaProcessing";
    } else if (type != "ByteLevel") {
      fail("the post-processor {} is not supported", type);
    }
    if ((type == "ByteLevel" || type == "RobertaProcessing") && get_or(settings, "trim_offsets", true)) {
      trims_ = true;
      spares_prefix_space_ = get_or(settings, "add_prefix_space", true);
    }
  }
  for (const std::vector<Token>* side : {&before_, &after_}) {
    for (const Token id : *side) {
      if (id >= 0 && id < vocabulary.size()) continue;
      fail("the post-processor adds id {}, outside the vocabulary of {} tokens", id, vocabulary.size());
    }
  }
  // Formats that describe no pair follow BERT, or RoBERTa if they have its separator.
  if (pair_template) {
    pair_ = read_pair_template(*pair_template);
  } else if (is_roberta || (after_.size() == 1 && vocabulary.spelling(after_[0]) == "</s>")) {
    pair_ = {before_, {after_[0], after_[0]}, after_};
  } else {
    pair_ = {before_, after_, after_, after_.size()};
  }
}

void PostProcessor::add_template(const json::object& settings) {
  std::vector<Token> before;
  int texts = 0;
  for (const json::value& item : as_array(require(settings, "single"), "single")) {
    const json::value* special = find(as_object(item, "a template's item"), "SpecialToken");
    if (!special) {
      ++texts;
      continue;
    }
    std::vector<Token>& side = texts == 0 ? before : after_;
    std::ranges::copy(ids_of(*special, settings), std::back_inserter(side));
    if (side.size() > kMaxSpecialTokens) fail("the template adds more than {} tokens", kMaxSpecialTokens);
  }
  if (texts != 1) fail("the template for a single text must hold it once, not {} times", texts);
  before_.insert(before_.begin(), before.begin(), before.end());
}

Origin PostProcessor::trim(Origin origin, std::string_view spelling, bool is_first) const {
  if (!trims_) return origin;
  std::uint32_t leading = 0;
  std::uint32_t trailing = 0;
  bool only_spaces = true;
  for_each_character(spelling, [&](std::string_view character) {
    const bool blank = character == "Ġ" || is_space(code_point(character));
    only_spaces &= blank;
    leading += only_spaces;
    trailing = blank ? trailing + 1 : 0;
  });
  if (spares_prefix_space_ && leading == 1 && (is_first || origin.begin == 0)) leading = 0;
  origin.begin = std::min(origin.begin + leading, origin.end);
  if (origin.end >= trailing) origin.end = std::max(origin.end - trailing, origin.begin);
  return origin;
}

}  // namespace rushlight::tokenization
