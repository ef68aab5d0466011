#include "engine/image_encoder.h"

#include "image/source.h"

namespace rushlight {
namespace {

std::string key_of(const PromptImage& image, const std::string& cache_key) {
  const ImageSource::Digest& digest = image.image.source().digest();
  return std::string(reinterpret_cast<const char*>(digest.data()), sizeof digest) + cache_key;
}

}  // namespace

bool ImageEncoder::recall(PromptImage& image, const std::string& cache_key) {
  const auto entry = std::ranges::find(kept_, key_of(image, cache_key), &Entry::key);
  if (entry == kept_.end()) return false;
  image.encoded = entry->rows;
  kept_.splice(kept_.begin(), kept_, entry);
  return true;
}

void ImageEncoder::advance(PromptImage& image, const std::string& cache_key) {
  Pass pass = std::exchange(pass_, nullptr);  // One that fails is gone.
  if (std::string key = key_of(image, cache_key); !pass || key != pass_key_) {
    pass = nullptr;
    pass = begin_(image.image);
    pass_key_ = std::move(key);
  }
  image.encoded = pass();
  if (!image.encoded) {
    pass_ = std::move(pass);
    return;
  }
  kept_.push_front({pass_key_, image.encoded});
  size_t bytes = 0;
  kept_.remove_if([&](const Entry& entry) {
    const size_t own = entry.rows->size() * sizeof(float);
    return own > kept_bytes_ || (bytes += own) > kept_bytes_;
  });
}

}  // namespace rushlight
