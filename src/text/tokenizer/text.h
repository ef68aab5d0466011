#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer/characters.h"

namespace rushlight::tokenization {

// A stretch of the text that the caller gave.
struct Origin {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

// Text on its way through the pipeline.
struct TextView {
  std::string_view bytes;
  const Origin* origins = nullptr;  // One for each byte, or null when nobody needs them.
  bool at_start = false;            // Whether it opens the caller's text.

  TextView slice(size_t begin, size_t end) const {
    return {bytes.substr(begin, end - begin), origins ? origins + begin : nullptr, at_start && begin == 0};
  }
  // Needs origins, and at least one byte.
  Origin origin() const { return {origins[0].begin, origins[bytes.size() - 1].end}; }
};

struct Text {
  std::string bytes;
  std::vector<Origin> origins;
  bool at_start = false;

  TextView view() const { return {bytes, origins.empty() ? nullptr : origins.data(), at_start}; }
};

// A step that changes text. It is never given an empty one.
using Rewrite = std::function<Text(TextView)>;

// Writes a changed copy of a text, and carries its origins over by a cursor that walks the source.
class Rewriter {
 public:
  explicit Rewriter(TextView source) : source_(source), result_{.at_start = source.at_start} {
    result_.bytes.reserve(source.bytes.size());
  }

  // Writes `bytes` in place of the next `replaced` characters, with the origin of the first of them.
  // If it replaces none, they take the origin of the character before.
  void write(std::string_view bytes, size_t replaced = 1) {
    result_.bytes += bytes;
    if (source_.origins) align(replaced);
  }

  // Writes each of `characters` in place of one character.
  void keep(std::string_view characters) {
    if (source_.origins) return for_each_character(characters, [&](std::string_view one) { write(one); });
    result_.bytes += characters;
  }

  // Passes over bytes of the source.
  void skip(size_t bytes) { cursor_ += bytes; }

  Text finish() { return std::move(result_); }

 private:
  void align(size_t replaced);

  TextView source_;
  size_t cursor_ = 0;
  Text result_;
};

// Replaces each character for which `change(code point)` gives a string.
template <class Change>
Text map_characters(TextView text, Change&& change) {
  Rewriter rewriter(text);
  size_t kept = 0;
  for_each_character(text.bytes, [&](std::string_view character) {
    const auto replacement = change(code_point(character));
    if (!replacement) return;
    const size_t at = character.data() - text.bytes.data();
    if (at > kept) rewriter.keep(text.bytes.substr(kept, at - kept));
    rewriter.write(*replacement);
    kept = at + character.size();
  });
  rewriter.keep(text.bytes.substr(kept));
  return rewriter.finish();
}

// `prefix` takes the origin of the first character.
Text prepend(std::string_view prefix, TextView text);

// No step may put more bytes than this in place of one character or match.
constexpr size_t kMaxReplacementBytes = 256;

// Fails if steps have multiplied a text beyond what any real tokenizer does.
void limit_growth(size_t bytes_before, size_t bytes_after);

}  // namespace rushlight::tokenization
