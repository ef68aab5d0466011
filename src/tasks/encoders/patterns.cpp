#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <cstdint>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "tasks/encoders/rule.h"

namespace rushlight {
namespace {

constexpr size_t kMaxStackBytes = 64 << 20;

std::string error_text(int code) {
  PCRE2_UCHAR text[256] = {};
  pcre2_get_error_message(code, text, sizeof text);
  return reinterpret_cast<const char*>(text);
}

template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* pointer, void (*free)(T*)) {
  if (!pointer) throw std::bad_alloc();
  return {pointer, free};
}

// The work that one pattern may do on a text, which grows only in step with the two. PCRE2's own limit starts
// afresh at each position, so it would let a search take quadratic time.
class StepBudget {
 public:
  StepBudget(size_t text_bytes, size_t pattern_bytes)
      : left_(static_cast<std::int64_t>(kFreeSteps + text_bytes * (kStepsPerByte + pattern_bytes))) {}

  // PCRE2 calls this before each item of the pattern.
  static int spend(pcre2_callout_block* block, void* budget) {
    auto& self = *static_cast<StepBudget*>(budget);
    const size_t from = std::exchange(self.position_, block->current_position);
    const size_t scanned = self.position_ - std::min(from, self.position_);
    self.left_ -= static_cast<std::int64_t>(1 + scanned / kBytesPerStep);
    return self.left_ < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
  }

 private:
  static constexpr size_t kFreeSteps = 50'000'000;
  static constexpr size_t kStepsPerByte = 64;
  static constexpr size_t kBytesPerStep = 4;

  std::int64_t left_;
  size_t position_ = 0;
};

class Patterns final : public Recognizer::Rule {
 public:
  Patterns(std::string label, const std::vector<std::string>& sources)
      : Rule(std::move(label), EntitySource::kPattern), sources_(sources) {
    constexpr std::uint32_t kOptions = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
    for (const std::string& source : sources) {
      int error = 0;
      PCRE2_SIZE offset = 0;
      pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(), kOptions,
                                       &error, &offset, nullptr);
      if (!code)
        fail("the pattern {:.200} is not valid at byte {}: {}", repair_utf8(source), offset,
             error_text(error));
      codes_.push_back(owned(code, pcre2_code_free));
      pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // Where that is forbidden, PCRE2 interprets.
    }
  }

  std::vector<Match> match(std::string_view text) const override {
    const auto data = owned(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    const auto context = owned(pcre2_match_context_create(nullptr), pcre2_match_context_free);
    const std::unique_ptr<pcre2_jit_stack, void (*)(pcre2_jit_stack*)> stack(
        pcre2_jit_stack_create(32 << 10, kMaxStackBytes, nullptr), pcre2_jit_stack_free);
    pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
    pcre2_set_heap_limit(context.get(), kMaxStackBytes >> 10);

    std::vector<Match> matches;
    for (size_t rank = 0; rank < codes_.size(); ++rank) {
      StepBudget budget(text.size(), sources_[rank].size());
      pcre2_set_callout(context.get(), StepBudget::spend, &budget);
      for (size_t from = 0; from < text.size(); from = matches.back().end) {
        const int status =
            pcre2_match(codes_[rank].get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                        PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, data.get(), context.get());
        if (status == PCRE2_ERROR_NOMATCH) break;
        if (status < 0)
          fail("the pattern {:.200} gave up on this text: {}", sources_[rank], error_text(status));
        const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());
        matches.push_back({bounds[0], bounds[1], rank});
      }
    }
    return matches;
  }

 private:
  std::vector<std::string> sources_;
  std::vector<std::unique_ptr<pcre2_code, void (*)(pcre2_code*)>> codes_;
};

}  // namespace

Recognizer Recognizer::patterns(std::string label, const std::vector<std::string>& patterns) {
  return Recognizer(std::make_shared<Patterns>(std::move(label), patterns));
}

}  // namespace rushlight
