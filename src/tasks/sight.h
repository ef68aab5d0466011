#pragma once

#include <optional>

#include "engine/image_encoder.h"
#include "models/decoder.h"
#include "models/vision/model.h"
#include "text/tokenizer/pipeline.h"

namespace rushlight {

// A model's means to see images, or the reason why it has none. Whatever is wrong with them, the model still
// reads text, so that is an error only for a request with an image.
class Sight {
 public:
  Sight() = default;
  // It finds the tower and checks it as loading would, but reads no matrix. `room` is the memory to spare.
  Sight(const Checkpoint& text, const Decoder::Outline& decoder, const TokenPipeline& tokenizer,
        Backend& backend, Quantize quantize, std::uint64_t room);

  bool sees() const { return model_ != nullptr; }
  // Fails with the reason, unless it sees.
  const VisionModel& model() const;
  // The token that stands for each of an image's rows in a prompt.
  const std::string& row_marker() const { return row_marker_; }
  // The rows that a step must have room for, in a model whose images cannot be split.
  int step_rows() const { return step_rows_; }
  // Of the tower's weights, and of the encoded images that are kept.
  std::uint64_t bytes() const { return weight_bytes_ + kept_bytes_; }

  // It loads the tower for its first image. The back end must outlive it.
  ImageEncoder encoder(Backend& backend, int threads, bool keeps_images) const;

 private:
  void adopt(const Checkpoint& whole, const Decoder::Outline& decoder, const TokenPipeline& tokenizer,
             Backend& backend, std::uint64_t room);

  std::string refusal_ = "this model reads only text, not images";
  std::shared_ptr<const VisionModel> model_;
  Quantize quantize_ = Quantize::kNone;
  int text_width_ = 0;
  std::string row_marker_;
  int step_rows_ = 0;
  std::uint64_t weight_bytes_ = 0;
  std::uint64_t kept_bytes_ = 0;
};

}  // namespace rushlight
