#include <algorithm>
#include <cmath>
#include <exception>

#include "base/error.h"
#include "base/thread_pool.h"
#include "hub/resolve.h"
#include "tasks/encoders/loaded.h"

namespace rushlight {
namespace {

// A slice is large enough to keep the engine's steps full, and takes a few milliseconds to tokenize.
constexpr size_t kSliceTexts = 1024;
constexpr size_t kSliceBytes = 256 << 10;
constexpr size_t kBytesPerThread = 8 << 10;  // Less is tokenized before another thread could wake.
constexpr size_t kRunTokens = 64 << 10;      // Bounds the results that wait to be delivered.

// Texts of a call that are tokenized together.
class Slice {
 public:
  Slice(const EncoderWork& work, size_t first) : work_(work), first_(first), end_(first) {
    for (; end_ < work.count && end_ - first < kSliceTexts; ++end_) {
      const size_t bytes = work.bytes(end_);
      // A huge text is left alone in its slice, so that it does not hold the threads that models share.
      if (end_ > first && bytes_ + bytes > kSliceBytes) break;
      bytes_ += bytes;
    }
  }

  size_t end() const { return end_; }

  void prepare(int threads, const ModelInfo& info, InputReport& report) {
    std::vector<Prepared> texts(end_ - first_);
    std::vector<std::exception_ptr> errors(texts.size());  // So that the first is reported, on any run.
    parallel_for(std::min<size_t>(threads, bytes_ / kBytesPerThread), texts.size(), [&](int offset) {
      try {
        texts[offset] = checked(first_ + offset, info);
      } catch (const Error&) {
        errors[offset] = std::current_exception();
      }
    });
    for (size_t offset = 0; offset < texts.size(); ++offset) {
      if (errors[offset]) std::rethrow_exception(errors[offset]);
      if (texts[offset].truncated) report.truncated.push_back(first_ + offset);
      for (size_t window = 0; window < texts[offset].windows.size(); ++window) {
        report.tokens += inputs_.emplace_back(std::move(texts[offset].windows[window])).tokens.size();
        origins_.push_back({first_ + offset, window});
      }
    }
  }

  void run(EncoderEngine& engine, const Poll& poll) const {
    for (size_t begin = 0, end = 0; begin < inputs_.size(); begin = end) {
      if (poll && (begin > 0 || first_ > 0)) poll();  // A run may end before the engine would poll.
      for (size_t tokens = 0; end < inputs_.size() && tokens < kRunTokens; ++end) {
        tokens += inputs_[end].tokens.size();
      }
      const Origin* origin = &origins_[begin];
      for (std::vector<float>& values : engine.run(std::span(inputs_).subspan(begin, end - begin), poll)) {
        if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
          fail("the model gave a value that is not finite; its weights may be damaged");
        }
        work_.deliver(origin->text, origin->window, values);
        ++origin;
      }
    }
  }

 private:
  struct Origin {
    size_t text;
    size_t window;
  };

  Prepared checked(size_t index, const ModelInfo& info) const {
    try {
      Prepared text = work_.prepare(index);
      for (const EncoderInput& window : text.windows) {
        if (window.tokens.empty()) fail("the text has no tokens");
        for (const Token token : window.tokens) require_token(token, info);
      }
      return text;
    } catch (const Error& error) {
      if (work_.count == 1) throw;
      fail("input {}: {}", index, error.what());
    }
  }

  const EncoderWork& work_;
  size_t first_;
  size_t end_;
  size_t bytes_ = 0;
  std::vector<EncoderInput> inputs_;
  std::vector<Origin> origins_;
};

}  // namespace

size_t LengthLimit::room_beside(size_t reserved) const {
  if (tokens <= reserved) {
    fail("max_length is {}, which leaves no room beside the {} tokens around the text", tokens, reserved);
  }
  return tokens - reserved;
}

void LengthLimit::allow_cut(std::string_view subject) const {
  if (!truncate) fail("{} has more than the limit of {} tokens, and truncate is off", subject, tokens);
}

void LengthLimit::cut(std::vector<Token>& ids, size_t count) const {
  if (ids.size() <= count) return;
  if (cuts_start) ids.erase(ids.begin(), ids.end() - static_cast<std::ptrdiff_t>(count));
  ids.resize(count);
}

std::vector<Token> joined(std::initializer_list<std::span<const Token>> parts) {
  size_t count = 0;
  for (const std::span<const Token> part : parts) count += part.size();
  std::vector<Token> ids;
  ids.reserve(count);
  for (const std::span<const Token> part : parts) ids.insert(ids.end(), part.begin(), part.end());
  return ids;
}

std::shared_ptr<EncoderModel::Loaded> EncoderModel::Loaded::load(const std::string& reference,
                                                                 const LoadOptions& options, ModelKind kind) {
  EncoderPlan plan(options, kind);
  Checkpoint checkpoint =
      open_checkpoint(resolve(reference, Need::kModel, {options.revision, options.progress}));
  plan.read(checkpoint, options);
  plan.require_room();
  return std::make_shared<Loaded>(std::move(plan), checkpoint);
}

EncoderModel::Loaded::Loaded(EncoderPlan plan, const Checkpoint& checkpoint)
    : EncoderPlan(std::move(plan)), engine(checkpoint, *backend, setup) {}

LengthLimit EncoderModel::Loaded::limit(const LengthOptions& options) const {
  const int tokens = options.max_length.value_or(max_length);
  if (tokens < 1 || tokens > context) fail("max_length must be from 1 to {}, not {}", context, tokens);
  const LengthLimit limit{static_cast<size_t>(tokens), options.truncate, recipe.cuts_start};
  limit.room_beside(special_tokens());
  return limit;
}

size_t EncoderModel::Loaded::special_tokens() const {
  return tokenizer->special_tokens().before().size() + tokenizer->special_tokens().after().size();
}

EncoderInput EncoderModel::Loaded::surround(std::span<const Token> ids) const {
  return {joined({tokenizer->special_tokens().before(), ids, tokenizer->special_tokens().after()})};
}

Prepared EncoderModel::Loaded::prepare(std::string_view text, const LengthLimit& limit) const {
  const size_t room = limit.room_beside(special_tokens());
  std::vector<Token> ids = tokenizer->encode_start(text, limit.cuts_start ? SIZE_MAX : room + 1);
  const bool truncated = ids.size() > room;
  if (truncated) limit.allow_cut("the text");
  limit.cut(ids, room);
  return {{surround(ids)}, truncated};
}

InputReport EncoderModel::Loaded::run(const EncoderWork& work, const Poll& poll) {
  InputReport report;
  for (size_t first = 0; first < work.count;) {
    Slice slice(work, first);
    slice.prepare(threads, outline.info, report);
    slice.run(engine, poll);
    first = slice.end();
  }
  return report;
}

Tokenizer EncoderModel::tokenizer() const { return Tokenizer(loaded_->tokenizer); }
ModelKind EncoderModel::kind() const { return loaded_->kind; }
const ModelInfo& EncoderModel::info() const { return loaded_->outline.info; }
int EncoderModel::max_length() const { return loaded_->max_length; }
int EncoderModel::threads() const { return loaded_->threads; }
std::string_view EncoderModel::backend() const { return loaded_->backend->name(); }
const std::string& EncoderModel::device() const { return loaded_->device; }
const std::string& EncoderModel::device_reason() const { return loaded_->device_reason; }

}  // namespace rushlight
