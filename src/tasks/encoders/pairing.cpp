#include "tasks/encoders/pairing.h"

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"
#include "tasks/encoders/windows.h"

namespace rushlight {
namespace {

using Ids = std::vector<Token>;
using Loaded = EncoderModel::Loaded;

// Each window of a document, between what surrounds it. `blank` has the rest of their settings.
std::vector<EncoderInput> in_windows(std::span<const Token> before, std::span<const Token> document,
                                     std::span<const Token> after, const LengthLimit& limit,
                                     const EncoderInput& blank) {
  std::vector<EncoderInput> inputs;
  for (const Window& window :
       windows_over(document.size(), limit.room_beside(before.size() + after.size()))) {
    inputs.emplace_back(blank).tokens = joined({before, window.of(document), after});
  }
  return inputs;
}

// A cross-encoder reads the two texts between special tokens. The longer is cut first, as `tokenizers` does.
class CrossPairing {
 public:
  CrossPairing(const Loaded& model, const std::string& query, const RerankOptions& options)
      : model_(model),
        options_(options),
        frame_(frame_of(*model.tokenizer)),
        limit_(model.limit(options)),
        room_(limit_.room_beside(frame_.before.size() + frame_.between.size() + frame_.after.size())),
        query_(model.recipe.default_prompt + query),
        query_ids_(read(query_, limit_.cuts_start)) {
    if (options.instruction) fail("instruction applies only to a language model that reranks");
  }

  Prepared operator()(const std::string& document) const {
    Ids query = query_ids_;
    Ids ids = read(document, limit_.cuts_start || options_.best_window);
    bool truncated = query.size() + ids.size() > room_;
    if (truncated) {
      limit_.cut(query, query_share(ids.size(), document));
      if (options_.best_window) {
        truncated = query.size() < query_ids_.size();
      } else {
        limit_.cut(ids, room_ - query.size());
      }
    }
    if (truncated) limit_.allow_cut("the query with the document");
    EncoderInput blank{.pooling = options_.pooling};
    if (frame_.second_segment && model_.recipe.has_segments) {
      blank.second_segment = static_cast<int>(frame_.before.size() + query.size() + *frame_.second_segment);
    }
    const Ids before = joined({frame_.before, query, frame_.between});
    if (query.size() + ids.size() > room_)
      return {in_windows(before, ids, frame_.after, limit_, blank), truncated};
    blank.tokens = joined({before, ids, frame_.after});
    return {{std::move(blank)}, truncated};
  }

 private:
  static const tokenization::PairFrame& frame_of(const TokenPipeline& tokenizer) {
    const std::optional<tokenization::PairFrame>& frame = tokenizer.special_tokens().pair();
    if (!frame) fail("the tokenizer's template for a pair of texts is not supported");
    return *frame;
  }

  Ids read(std::string_view text, bool whole) const {
    return model_.tokenizer->encode_start(text, whole ? SIZE_MAX : room_ + 1);
  }

  // The most tokens that the query keeps, when the two do not fit.
  size_t query_share(size_t document_tokens, std::string_view document) const {
    const size_t half = room_ / 2;
    if (document_tokens <= half) return room_ - document_tokens;
    if (query_ids_.size() <= half || room_ % 2 == 0 || options_.best_window) return half;
    // The odd token goes to the longer text, so they are read only until one ends.
    for (size_t count = room_;; count *= 4) {
      const size_t in_query = model_.tokenizer->encode_start(query_, count).size();
      const size_t in_document = model_.tokenizer->encode_start(document, count).size();
      if (in_query < count || in_document < count) return half + (in_query > in_document);
    }
  }

  const Loaded& model_;
  const RerankOptions& options_;
  const tokenization::PairFrame& frame_;
  LengthLimit limit_;
  size_t room_;  // For the two texts.
  std::string query_;
  Ids query_ids_;
};

// A language model reads them in a question, of which only the document is ever cut.
class QuestionPairing {
 public:
  QuestionPairing(const Loaded& model, Question::Frame frame, const RerankOptions& options)
      : tokenizer_(*model.tokenizer),
        best_window_(options.best_window),
        limit_(model.limit(options)),
        frame_(std::move(frame)),
        head_(tokenizer_.encode(frame_.head)),
        tail_(tokenizer_.encode(frame_.tail)) {
    if (options.pooling) fail("pooling does not apply to a language model that reranks");
    about("with the query", [&] { limit_.room_beside(head_.size() + tail_.size()); });
  }

  Prepared operator()(const std::string& document) const {
    MarkedText prompt = frame_.head;
    prompt += MarkedText::from_caller(document);
    prompt += frame_.tail;
    Ids ids = tokenizer_.encode_start(prompt, best_window_ ? SIZE_MAX : limit_.tokens + 1);
    if (ids.size() <= limit_.tokens) return {{EncoderInput{std::move(ids)}}};
    if (!best_window_) {
      limit_.allow_cut("the query with the document");
      return {{EncoderInput{joined({std::span(ids).first(limit_.tokens - tail_.size()), tail_})}}, true};
    }
    // The head's last token may have joined the document's first.
    const std::span<const Token> whole = ids;
    const size_t head = std::ranges::mismatch(head_, whole).in1 - head_.begin();
    const size_t rest = whole.size() - head - tail_.size();
    return {in_windows(whole.first(head), whole.subspan(head, rest), tail_, limit_, {})};
  }

 private:
  const TokenPipeline& tokenizer_;
  bool best_window_;
  LengthLimit limit_;
  Question::Frame frame_;
  Ids head_;
  Ids tail_;
};

}  // namespace

PairReader pair_with(const Loaded& model, const std::string& query, const RerankOptions& options) {
  require_utf8(query, "the query");
  if (!model.question) return CrossPairing(model, query, options);
  std::optional<std::string> instruction = options.instruction;
  if (instruction) require_utf8(*instruction, "the instruction");
  if (!instruction && !model.recipe.default_prompt.empty()) instruction = model.recipe.default_prompt;
  return QuestionPairing(model, model.question->frame(query, instruction), options);
}

}  // namespace rushlight
