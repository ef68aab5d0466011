#include "text/tokenizer/text.h"

#include <algorithm>

#include "base/error.h"

namespace rushlight::tokenization {

void Rewriter::align(size_t replaced) {
  const size_t size = source_.bytes.size();
  Origin origin = source_.origins[std::min(replaced == 0 && cursor_ > 0 ? cursor_ - 1 : cursor_, size - 1)];
  if (replaced == 0 && cursor_ == 0) origin.end = origin.begin;
  result_.origins.resize(result_.bytes.size(), origin);
  for (; replaced > 0 && cursor_ < size; --replaced) cursor_ += character_at(source_.bytes, cursor_).size();
}

Text prepend(std::string_view prefix, TextView text) {
  Text result{std::string(prefix).append(text.bytes), {}, text.at_start};
  if (text.origins) {
    result.origins.assign(prefix.size(), text.origins[0]);
    result.origins.insert(result.origins.end(), text.origins, text.origins + text.bytes.size());
  }
  return result;
}

void limit_growth(size_t bytes_before, size_t bytes_after) {
  constexpr size_t kMaxGrowth = 32;  // NFKC can make a character 11 times longer.
  if (bytes_after <= kMaxGrowth * bytes_before + kMaxReplacementBytes) return;
  fail("the tokenizer turns {} bytes into {}; at most {} times as many are allowed", bytes_before,
       bytes_after, kMaxGrowth);
}

}  // namespace rushlight::tokenization
