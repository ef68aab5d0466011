#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"
#include "text/tokenizer/byte_spelling.h"
#include "text/tokenizer/pipeline.h"
#include "text/tokenizer/word_cache.h"

namespace rushlight {

using namespace tokenization;

// One text's way through the pipeline: added tokens, the normalizer, added tokens again, words, subwords.
class TokenPipeline::Encoding {
 public:
  Encoding(const TokenPipeline& pipeline, std::string_view text) : pipeline_(pipeline), text_(text) {
    constexpr size_t kMaxTextBytes =
        100'000'000;  // Keeps positions within 32 bits, even after normalization.
    if (text.size() > kMaxTextBytes)
      fail("the text has {} bytes; at most {} are allowed", text.size(), kMaxTextBytes);
    require_utf8(text, "the text");
  }

  // `prompt`, if given, begins with the same text. Origins, where they are needed, count bytes.
  std::vector<Token> ids(const MarkedText* prompt = nullptr) {
    prompt_ = prompt;
    if (prompt && pipeline_.normalized_tokens_.has_control_tokens()) {
      for (std::uint32_t at = 0; at < text_.size(); ++at) origins_.push_back({at, at + 1});
    }
    run();
    return std::move(ids_);
  }

  // Origins count characters.
  std::vector<LocatedToken> locate() {
    wants_offsets_ = true;
    std::uint32_t characters = 0;
    for (const char byte : text_) {
      characters += !is_continuation(byte);
      origins_.push_back({characters - 1, characters});
    }
    run();
    return std::move(located_);
  }

  // After `ids`: how many of them came before the last word, or its last independent part.
  size_t settled() const { return settled_; }

 private:
  void run() {
    const TextView text{text_, origins_.empty() ? nullptr : origins_.data(), true};
    const auto may_control = [&](size_t begin, size_t end) {
      return !prompt_ || !prompt_->touches_caller(begin, end);
    };
    split_at(pipeline_.raw_tokens_.find(text_, may_control), text, [&](TextView part) { encode_part(part); });
  }

  void encode_part(TextView part) {
    Text storage;
    const TextView text = pipeline_.normalizer_.apply(part, storage);
    const auto may_control = [&](size_t begin, size_t end) {
      if (!prompt_) return true;
      const Origin origin = text.slice(begin, end).origin();
      return !prompt_->touches_caller(origin.begin, origin.end);
    };
    split_at(pipeline_.normalized_tokens_.find(text.bytes, may_control), text, [&](TextView plain) {
      pipeline_.pre_tokenizer_.split(plain, [this](const TextView& word) { encode_word(word); });
    });
  }

  template <class EncodeBetween>
  void split_at(const std::vector<AddedTokenFinder::Found>& tokens, TextView text,
                EncodeBetween&& encode_between) {
    size_t done = 0;
    for (const auto& [id, begin, end] : tokens) {
      if (done < begin) encode_between(text.slice(done, begin));
      const TextView token = text.slice(begin, done = end);
      settled_ = ids_.size();
      ids_.push_back(id);
      if (wants_offsets_) add_offset(token, token.bytes);
    }
    if (done < text.bytes.size()) encode_between(text.slice(done, text.bytes.size()));
  }

  void encode_word(const TextView& word) {
    settled_ = ids_.size();
    if (wants_offsets_) return run_model(word, Controls::kAllowed);
    for (std::string_view rest = word.bytes; !rest.empty();) {
      const size_t length = pipeline_.model_->independent_prefix(rest);
      settled_ = ids_.size();
      encode_through_cache(rest.substr(0, length));
      rest.remove_prefix(length);
    }
  }

  // A word that makes a control token is not cached, since its ids depend on who wrote it.
  void encode_through_cache(std::string_view word) {
    WordCache::Slot& slot = cache_.slot_for(word);
    if (slot.holds(pipeline_.serial_number_, word)) {
      for (const Token id : slot.ids()) ids_.push_back(id);
      return;
    }
    const size_t start = ids_.size();
    run_model({word}, Controls::kAllowed);
    const std::span<const Token> ids = std::span(ids_).subspan(start);
    if (std::ranges::none_of(ids, [&](Token id) { return pipeline_.vocabulary_.is_control(id); })) {
      slot.store_if_short(pipeline_.serial_number_, word, ids);
    } else if (prompt_) {
      ids_.resize(start);
      run_model({word}, Controls::kAvoided);
    }
  }

  void run_model(TextView word, Controls controls) {
    if (pipeline_.pre_tokenizer_.leaves_bytes_to_spell()) {
      spell_bytes(word, spelled_);
      word = spelled_.view();
    }
    subwords_.clear();
    pipeline_.model_->encode(word.bytes, controls, subwords_);
    for (const auto& [id, begin, end] : subwords_) {
      ids_.push_back(id);
      if (wants_offsets_) add_offset(word.slice(begin, end), pipeline_.vocabulary_.spelling(id));
    }
  }

  void add_offset(TextView source, std::string_view spelling) {
    const Origin origin = pipeline_.post_processor_.trim(source.origin(), spelling, located_.empty());
    located_.push_back({ids_.back(), located_.size() == settled_, {origin.begin, origin.end}});
  }

  const TokenPipeline& pipeline_;
  std::string_view text_;
  std::vector<Origin> origins_;
  const MarkedText* prompt_ = nullptr;
  bool wants_offsets_ = false;
  WordCache& cache_ = WordCache::of_this_thread();
  Text spelled_;
  std::vector<Subword> subwords_;
  std::vector<Token> ids_;
  size_t settled_ = 0;
  std::vector<LocatedToken> located_;
};

std::vector<Token> TokenPipeline::encode(std::string_view text, bool add_special_tokens) const {
  std::vector<Token> ids = Encoding(*this, text).ids();
  if (add_special_tokens) {
    ids.insert(ids.begin(), post_processor_.before().begin(), post_processor_.before().end());
    ids.insert(ids.end(), post_processor_.after().begin(), post_processor_.after().end());
  }
  return ids;
}

std::vector<Token> TokenPipeline::encode(const MarkedText& prompt) const {
  return Encoding(*this, prompt.bytes()).ids(&prompt);
}

std::vector<CharacterSpan> TokenPipeline::offsets(std::string_view text, bool add_special_tokens) const {
  std::vector<CharacterSpan> offsets;
  std::ranges::transform(locate(text), std::back_inserter(offsets), &LocatedToken::span);
  if (add_special_tokens) {
    offsets.insert(offsets.begin(), post_processor_.before().size(), {});
    offsets.insert(offsets.end(), post_processor_.after().size(), {});
  }
  return offsets;
}

std::vector<LocatedToken> TokenPipeline::locate(std::string_view text) const {
  return Encoding(*this, text).locate();
}

std::vector<Token> TokenPipeline::encode_start(std::string_view text, size_t count) const {
  return encode_start(text, nullptr, count);
}

std::vector<Token> TokenPipeline::encode_start(const MarkedText& prompt, size_t count) const {
  return encode_start(prompt.bytes(), &prompt, count);
}

std::vector<Token> TokenPipeline::encode_start(std::string_view text, const MarkedText* prompt,
                                               size_t count) const {
  constexpr size_t kMargin =
      64;  // Tokens. A cut may leave half an added token, which reads as several words.
  constexpr size_t kBytesPerToken = 6;
  for (size_t bytes = (std::min(count, text.size()) + kMargin) * kBytesPerToken;; bytes *= 4) {
    size_t end = bytes < text.size() / 2 ? bytes : text.size();
    while (end < text.size() && is_continuation(text[end])) ++end;
    Encoding encoding(*this, text.substr(0, end));
    std::vector<Token> ids = encoding.ids(prompt);
    if (end < text.size() && (encoding.settled() < kMargin || encoding.settled() - kMargin < count)) continue;
    if (end < text.size()) require_utf8(text, "the text");
    ids.resize(std::min(ids.size(), count));
    return ids;
  }
}

}  // namespace rushlight
