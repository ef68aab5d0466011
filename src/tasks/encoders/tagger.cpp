#include "rushlight/tagger.h"

#include "base/utf8.h"
#include "tasks/encoders/entity_reader.h"
#include "tasks/encoders/loaded.h"
#include "tasks/encoders/scores.h"
#include "tasks/encoders/windows.h"

namespace rushlight {
namespace {

using Loaded = EncoderModel::Loaded;

// Tracing offsets takes tens of bytes for each of a text's, so a long one is read in pieces, which end
// between a word and the space after it.
std::vector<LocatedToken> locate_in_pieces(const TokenPipeline& tokenizer, std::string_view text) {
  constexpr size_t kPieceBytes = 256 << 10;
  require_utf8(text, "the text");
  std::vector<LocatedToken> tokens;
  for (size_t characters = 0; !text.empty();) {
    size_t end = text.find(' ', kPieceBytes);
    while (end != text.npos && tokenization::is_space(static_cast<unsigned char>(text[end - 1]))) {
      end = text.find(' ', end + 1);
    }
    const std::string_view piece = text.substr(0, end);
    for (const auto& [id, opens_word, span] : tokenizer.locate(piece)) {
      tokens.push_back({id, opens_word, {characters + span.begin, characters + span.end}});
    }
    characters += tokenization::count_characters(piece);
    text.remove_prefix(piece.size());
  }
  return tokens;
}

// A text that fits is read whole. A longer one is read in half windows, because taggers are trained on
// sentences and miss names at the late positions that they have seldom seen.
size_t window_size(size_t tokens, size_t room) {
  constexpr size_t kLeastTokens = 256;
  return tokens <= room ? room : std::min(room, std::max(room / 2, kLeastTokens));
}

// What becomes of each text's tokens. They come in order, each from the window in which it is most central.
struct TokenSink {
  std::function<void(size_t index)> begin;
  std::function<void(size_t position, const LocatedToken& token, std::span<const float> probabilities)> add;
  std::function<void(size_t index)> end;
  bool wants_special_tokens = false;
};

class Tagging {
 public:
  Tagging(Loaded& model, std::span<const std::string> texts, TokenSink sink)
      : model_(model), texts_(texts), sink_(std::move(sink)), states_(texts.size()) {}

  void run(const Poll& poll) {
    model_.run({.count = texts_.size(),
                .bytes = [&](size_t index) { return texts_[index].size(); },
                .prepare = std::bind_front(&Tagging::prepare, this),
                .deliver = std::bind_front(&Tagging::deliver, this)},
               poll);
  }

 private:
  struct State {
    std::vector<LocatedToken> tokens;
    std::vector<Window> windows;
  };

  Prepared prepare(size_t index) {
    State& state = *(states_[index] = std::make_unique<State>());
    state.tokens = locate_in_pieces(*model_.tokenizer, texts_[index]);
    const size_t room = model_.limit({}).room_beside(model_.special_tokens());
    state.windows = windows_over(state.tokens.size(), window_size(state.tokens.size(), room));
    std::vector<Token> ids(state.tokens.size());
    std::ranges::transform(state.tokens, ids.begin(), &LocatedToken::id);
    Prepared text;
    text.windows.reserve(state.windows.size());
    for (const Window& window : state.windows) text.windows.push_back(model_.surround(window.of(ids)));
    return text;
  }

  void deliver(size_t index, size_t number, std::span<float> logits) {
    const State& state = *states_[index];
    const Window& window = state.windows[number];
    const tokenization::PostProcessor& special = model_.tokenizer->special_tokens();
    const auto add = [&](size_t position, const LocatedToken& token) {
      const size_t labels = model_.labels.size();
      const std::span<float> row = logits.subspan((position - window.begin) * labels, labels);
      softmax(row);
      sink_.add(position, token, row);
    };
    const auto add_special = [&](size_t position, std::span<const Token> ids) {
      if (!sink_.wants_special_tokens) return;
      for (const Token id : ids) add(position++, {id});
    };
    const size_t lead = special.before().size();
    if (number == 0) {
      sink_.begin(index);
      add_special(0, special.before());
    }
    for (size_t at = window.own_begin; at < window.own_end; ++at) add(lead + at, state.tokens[at]);
    if (number + 1 < state.windows.size()) return;
    add_special(lead + window.end, special.after());
    states_[index].reset();
    sink_.end(index);
  }

  Loaded& model_;
  std::span<const std::string> texts_;
  TokenSink sink_;
  std::vector<std::unique_ptr<State>> states_;  // Of the texts between `prepare` and their last `deliver`.
};

std::vector<std::vector<Entity>> find_entities(Loaded& model, std::span<const std::string> texts,
                                               const TagOptions& options, const Poll& poll) {
  if (!(options.threshold >= 0 && options.threshold <= 1)) {
    fail("threshold must be from 0 to 1, not {}", options.threshold);
  }
  const std::vector<Tag> tags(model.labels.begin(), model.labels.end());
  std::vector<std::vector<Entity>> results(texts.size());
  std::optional<EntityReader> reader;
  const auto end = [&](size_t index) {
    std::vector<Entity> entities = reader->finish();
    for (const Recognizer& recognizer : options.recognizers) {
      std::ranges::move(recognizer.find(texts[index]), std::back_inserter(entities));
    }
    results[index] = options.recognizers.empty() ? std::move(entities) : merge_entities(std::move(entities));
  };
  Tagging(model, texts,
          {.begin =
               [&](size_t index) { reader.emplace(texts[index], *model.tokenizer, tags, options.threshold); },
           .add = [&](const auto&... token) { reader->add(token...); },
           .end = end})
      .run(poll);
  return results;
}

}  // namespace

Tagger Tagger::load(const std::string& reference, const LoadOptions& options) {
  return Tagger(Loaded::load(reference, options, ModelKind::kTagger));
}

std::vector<Entity> Tagger::entities(const std::string& text, const TagOptions& options,
                                     const Poll& poll) const {
  return std::move(find_entities(*loaded_, {&text, 1}, options, poll)[0]);
}

std::vector<std::vector<Entity>> Tagger::entities_batch(const std::vector<std::string>& texts,
                                                        const TagOptions& options, const Poll& poll) const {
  return find_entities(*loaded_, texts, options, poll);
}

std::vector<TaggedToken> Tagger::tokens(const std::string& text, const Poll& poll) const {
  std::vector<TaggedToken> tokens;
  const auto add = [&](size_t, const LocatedToken& token, std::span<const float> row) {
    const auto label = static_cast<int>(std::ranges::max_element(row) - row.begin());
    tokens.push_back({token.id, token.span, label, {row.begin(), row.end()}});
  };
  const auto nothing = [](size_t) {};
  Tagging(*loaded_, {&text, 1}, {.begin = nothing, .add = add, .end = nothing, .wants_special_tokens = true})
      .run(poll);
  return tokens;
}

const std::vector<std::string>& Tagger::labels() const { return loaded_->labels; }

}  // namespace rushlight
