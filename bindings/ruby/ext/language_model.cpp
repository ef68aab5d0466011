#include "rushlight/language_model.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "models.h"

namespace rushlight::ruby {
namespace {

// Lets the engine's thread wake a Ruby thread or fiber, which waits for it as for any file.
class Doorbell {
 public:
  Doorbell() {
    if (pipe(ends_) != 0) throw std::system_error(errno, std::generic_category(), "cannot wait for a reply");
    for (const int end : ends_) {
      fcntl(end, F_SETFD, FD_CLOEXEC);
      fcntl(end, F_SETFL, O_NONBLOCK);
    }
  }
  Doorbell(const Doorbell&) = delete;
  Doorbell& operator=(const Doorbell&) = delete;
  ~Doorbell() {
    for (const int end : ends_) close(end);
  }

  int descriptor() const { return ends_[0]; }
  // Each ring is answered before the next is asked for, so the pipe never fills.
  void ring() const { std::ignore = write(ends_[1], "!", 1); }
  bool answer() const {
    char ring = 0;
    return read(ends_[0], &ring, 1) == 1;
  }

 private:
  int ends_[2] = {};
};

// Exists before its request starts, so that Ruby's `ensure` can always close it. It never blocks: Ruby asks
// for a ring, waits for that, and then reads.
struct Stream {
  // A cancelled request may still ring, so it shares the doorbell.
  auto ring() const {
    return [bell = doorbell] { bell->ring(); };
  }

  std::shared_ptr<Doorbell> doorbell = std::make_shared<Doorbell>();
  std::optional<ReplyStream> reply;
};

void bind_stream(VALUE core) {
  Class<Stream>(core, "Stream")
      .quick("create", [] { return Stream(); })
      .slow("chat",
            [](Stream& self, const LanguageModel& model, const Json& messages,
               const std::vector<std::string>& image_paths, const Json& options) {
              std::vector<Image> images;
              std::ranges::transform(image_paths, std::back_inserter(images), Image::from_file);
              self.reply = model.chat_stream(messages_from_json(messages, images),
                                             GenerationOptions::from_json(options));
            })
      .slow("complete",
            [](Stream& self, const LanguageModel& model, const std::string& prompt, const Json& options) {
              self.reply = model.complete_stream(prompt, GenerationOptions::from_json(options));
            })
      .quick("fileno", [](const Stream& self) { return self.doorbell->descriptor(); })
      .quick("ring_on_delta", [](Stream& self) { self.reply.value().on_delta(self.ring()); })
      .quick("ring_on_end", [](Stream& self) { self.reply.value().on_end(self.ring()); })
      .quick("rang?", [](const Stream& self) { return self.doorbell->answer(); })
      .quick("next",
             [](Stream& self) {
               const std::optional<Delta> delta = self.reply.value().next();
               return delta ? std::optional(delta->to_json()) : std::nullopt;
             })
      .quick("finish", [](Stream& self) { return self.reply.value().finish().to_json(); })
      .quick("close", [](Stream& self) {
        self.reply.reset();
        self.doorbell.reset();
      });
}

}  // namespace

void bind_language_model(VALUE core) {
  model_class<LanguageModel>(core, "LanguageModel")
      .quick("context", [](const LanguageModel& self) { return self.context(); })
      .slow("render", [](const LanguageModel& self, const Json& messages, const Json& options) {
        return self.render(messages_from_json(messages), GenerationOptions::from_json(options));
      });
  bind_stream(core);
}

}  // namespace rushlight::ruby
