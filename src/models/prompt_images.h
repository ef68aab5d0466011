#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "backend/batch.h"
#include "models/rope.h"
#include "rushlight/image.h"

namespace rushlight {

// [levels, rows, width]. Level 0 takes the place of tokens' embeddings; level i is added after layer i - 1.
using ImageRows = std::shared_ptr<const std::vector<float>>;

struct PromptImage {
  Image image;
  int rows = 0;       // How many of the prompt's tokens stand for it.
  int columns = 0;    // If not 0, the rope sees those tokens as a grid of this width.
  ImageRows encoded;  // Null until the engine needs it.
};

// The images of one prompt, and where they stand in it.
class PromptImages {
 public:
  // Consecutive positions that belong to one image. Text may come between its tiles.
  struct Span {
    int first = 0;
    int count = 0;
    int image = 0;
    int first_row = 0;  // In the image.

    int end() const { return first + count; }
  };

  PromptImages() = default;
  // The images take the tokens that are `marker`, in order. Fails unless there are just enough.
  PromptImages(std::vector<PromptImage> images, std::span<const Token> prompt, Token marker);

  bool empty() const { return images_.empty(); }
  const std::vector<Span>& spans() const { return spans_; }
  PromptImage& image_of(const Span& span) { return images_[span.image]; }
  const PromptImage& image_of(const Span& span) const { return images_[span.image]; }

  // Writes negative tokens over each span, which spell its image's digest. Two sequences that have the same
  // tokens then have the same pixels.
  void sign(std::span<Token> tokens) const;

  // Where the rope takes a position to be. A grid uses up as many places as its longer side.
  Place place(int position) const;

 private:
  std::vector<PromptImage> images_;
  std::vector<Span> spans_;
};

// Calls `visit(sequence, span, first, count)` for each run of the batch's positions that lies in a span.
template <class Visit>
void for_each_image_run(const Batch& batch, const Visit& visit) {
  for (const Batch::Sequence& sequence : batch.sequences) {
    if (!sequence.images) continue;
    for (const PromptImages::Span& span : sequence.images->spans()) {
      const int first = std::max(span.first, sequence.first_position);
      const int end = std::min(span.end(), sequence.first_position + sequence.rows);
      if (first < end) visit(sequence, span, first, end - first);
    }
  }
}

}  // namespace rushlight
