#pragma once

#include <functional>
#include <list>
#include <string>

#include "models/prompt_images.h"

namespace rushlight {

// Encodes images a piece at a time, and keeps the latest. It is bookkeeping: it sees no model.
class ImageEncoder {
 public:
  // Each call does a piece of one image. The last returns its rows.
  using Pass = std::function<ImageRows()>;
  using Begin = std::function<Pass(const Image& image)>;

  ImageEncoder() = default;
  // What is kept stays within `kept_bytes`.
  ImageEncoder(Begin begin, size_t kept_bytes) : begin_(std::move(begin)), kept_bytes_(kept_bytes) {}

  // Gives the image its rows if they are kept. Images under different `cache_key`s never meet.
  bool recall(PromptImage& image, const std::string& cache_key);
  // Does the next piece of this image, and gives up any other that was under way.
  void advance(PromptImage& image, const std::string& cache_key);
  // Gives up the image that is under way, and the memory that it works in.
  void rest() { pass_ = nullptr; }

 private:
  struct Entry {
    std::string key;
    ImageRows rows;
  };

  Begin begin_;
  size_t kept_bytes_ = 0;
  Pass pass_;
  std::string pass_key_;
  std::list<Entry> kept_;  // Most recently used first.
};

}  // namespace rushlight
