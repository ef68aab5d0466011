#pragma once

#include <optional>

#include "models/prompt_images.h"
#include "models/vision/ends.h"

namespace rushlight {

// The one vision transformer: from an image to the rows that the decoder takes in place of tokens.
class VisionTower {
 public:
  // The model and the back end must outlive it.
  VisionTower(const VisionModel& model, Backend& backend, Weights::Options options, int text_width);

  const ModelInfo& info() const { return info_; }

  // One image on its way through, in pieces short enough for other work to come between them.
  class Pass {
   public:
    Pass(const VisionTower& tower, const Bitmap& image, int threads);

    // Runs one layer on one tile. After the last, it returns the image's rows.
    ImageRows advance();

   private:
    void begin_tile();
    Batch batch_of(std::span<const RowRange> sequences, std::vector<PageTable>& tables);
    void project(const Projector& projector, std::vector<float>& level);
    std::vector<float> arranged();

    const VisionTower& tower_;
    std::vector<int> order_;
    std::vector<Bitmap> tiles_;
    PatchOrder patches_;  // Every tile of an image has the same size.
    Step step_;
    PageTable pages_;
    std::vector<PageTable> whole_tables_;
    std::vector<PageTable> window_tables_;
    Batch whole_;
    Batch windows_;

    size_t tile_ = 0;
    size_t layer_ = 0;
    Rows stream_;
    std::vector<std::vector<float>> levels_;  // The rows of the tiles so far.
  };

 private:
  struct Block {
    std::vector<Branch> branches;
    bool windowed = false;
    std::optional<Projector> projector;
    int level = 0;  // That its projector writes.
  };

  Block load_block(Loader& loader, int layer);

  const VisionModel& model_;
  Backend& backend_;
  int text_width_;
  ModelInfo info_;
  std::optional<PatchEmbedder> embedder_;
  std::vector<Block> blocks_;
  std::optional<Projector> projector_;
  int levels_ = 1;
  std::vector<float> line_break_;
  std::vector<Rope> ropes_;
  size_t page_bytes_ = 0;
};

}  // namespace rushlight
