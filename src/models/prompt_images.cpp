#include "models/prompt_images.h"

#include "base/error.h"
#include "image/source.h"

namespace rushlight {

PromptImages::PromptImages(std::vector<PromptImage> images, std::span<const Token> prompt, Token marker)
    : images_(std::move(images)) {
  std::ptrdiff_t needed = 0;
  for (const PromptImage& image : images_) needed += image.rows;
  if (const auto found = std::ranges::count(prompt, marker); found != needed) {
    fail("the prompt has {} image tokens, but its images need {}", found, needed);
  }
  for (int position = 0, image = 0, row = 0; position < std::ssize(prompt); ++position) {
    if (prompt[position] != marker) continue;
    if (row == 0 || spans_.back().end() != position) spans_.push_back({position, 0, image, row});
    ++spans_.back().count;
    if (++row == images_[image].rows) std::tie(image, row) = std::pair(image + 1, 0);
  }
}

void PromptImages::sign(std::span<Token> tokens) const {
  for (const Span& span : spans_) {
    const ImageSource::Digest& digest = image_of(span).image.source().digest();
    for (int index = 0; index < span.count; ++index) {
      tokens[span.first + index] = static_cast<Token>(digest[index % digest.size()] | 1U << 31);
    }
  }
}

Place PromptImages::place(int position) const {
  int saved = 0;
  for (const Span& span : spans_) {
    const int columns = image_of(span).columns;
    if (columns == 0 || position < span.first) break;
    const int start = span.first - saved;
    const int index = position - span.first;
    if (index < span.count) return {start, start + index / columns, start + index % columns};
    saved += span.count - std::max(columns, span.count / columns);
  }
  return {position - saved, position - saved, position - saved};
}

}  // namespace rushlight
