#include "tasks/sight.h"

#include <algorithm>

#include "base/error.h"
#include "hub/gguf_choice.h"
#include "image/source.h"
#include "models/vision/tower.h"
#include "rushlight/inspect.h"

namespace rushlight {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMostKeptBytes = 256 << 20;

// Beside the model. In the hub's cache a model may be in a subfolder, with its projector at the top.
std::optional<fs::path> find_projector(const fs::path& model) {
  std::error_code error;
  const fs::path folder = fs::absolute(model, error).parent_path();
  const bool nested = folder.parent_path().parent_path().filename() == "snapshots";
  std::vector<std::string> names;
  for (const fs::path& place : {folder, nested ? folder.parent_path() : fs::path()}) {
    for (fs::directory_iterator file(place, error); file != fs::directory_iterator(); file.increment(error)) {
      names.push_back(file->path());
    }
  }
  return hub::choose_projector(model, names);
}

void require_partners(const Checkpoint& text, const Checkpoint& projector) {
  const auto architecture = get<std::string>(text.settings, "general.architecture");
  if (std::ranges::count(vision_family_of(projector).text_architectures, architecture) == 0) {
    fail("it is not for a model of the architecture \"{}\"", architecture);
  }
}

// In a decoder whose images see ahead, they do so only as far as a window reaches.
int longest_whole_image(const VisionModel& model, const CacheShape& shape) {
  if (!shape.whole_images) return 0;
  const int rows = model.processor().size("max_soft_tokens", model.layout({1, 1}).rows);
  for (const CacheShape::Group& group : shape.groups) {
    if (group.window > 0 && rows > group.window) {
      fail("images of {} tokens are not supported with a sliding window of {}", rows, group.window);
    }
  }
  return rows;
}

}  // namespace

Sight::Sight(const Checkpoint& text, const Decoder::Outline& decoder, const TokenPipeline& tokenizer,
             Backend& backend, Quantize quantize, std::uint64_t room)
    : quantize_(quantize), text_width_(decoder.width) {
  try {
    if (text.format == Format::kSafetensors) {
      if (find(text.settings, "vision_config")) adopt(text, decoder, tokenizer, backend, room);
    } else if (const std::optional<fs::path> path = find_projector(text.path)) {
      const Checkpoint projector = open_checkpoint(*path);
      about(path->filename().string(), [&] {
        require_partners(text, projector);
        adopt(projector, decoder, tokenizer, backend, room);
      });
    } else {
      refusal_ += "; a GGUF vision model needs its mmproj file beside it, which pull fetches";
    }
  } catch (const Error& error) {
    refusal_ = fmt::format("this model cannot look at images: {}", error.what());
  }
}

void Sight::adopt(const Checkpoint& whole, const Decoder::Outline& decoder, const TokenPipeline& tokenizer,
                  Backend& backend, std::uint64_t room) {
  auto model = std::make_shared<const VisionModel>(whole);
  const std::uint64_t bytes =
      VisionTower(*model, backend, {quantize_, true}, text_width_).info().weight_bytes;
  if (bytes > room) {
    fail("its vision weights need {}, and the memory budget has {} to spare", format_bytes(bytes),
         format_bytes(room));
  }
  const std::vector<std::string>& markers = model->family().row_markers;
  const auto marker = std::ranges::find_if(
      markers, [&](const std::string& spelling) { return tokenizer.find(spelling).has_value(); });
  if (marker == markers.end()) fail("its tokenizer has no token {}", markers[0]);
  row_marker_ = *marker;
  step_rows_ = longest_whole_image(*model, decoder.cache_shape);
  weight_bytes_ = bytes;
  kept_bytes_ = std::min(kMostKeptBytes, (room - bytes) / 8);
  model_ = std::move(model);
}

const VisionModel& Sight::model() const {
  if (!model_) throw Error(refusal_);
  return *model_;
}

ImageEncoder Sight::encoder(Backend& backend, int threads, bool keeps_images) const {
  auto begin = [*this, &backend, threads, tower = std::shared_ptr<const VisionTower>()](
                   const Image& image) mutable -> ImageEncoder::Pass {
    const Bitmap pixels = image.source().decode();
    if (!tower)
      tower = std::make_shared<const VisionTower>(*model_, backend, Weights::Options{quantize_}, text_width_);
    return [pass = std::make_shared<VisionTower::Pass>(*tower, pixels, threads)] { return pass->advance(); };
  };
  return {std::move(begin), keeps_images ? kept_bytes_ : 0};
}

}  // namespace rushlight
