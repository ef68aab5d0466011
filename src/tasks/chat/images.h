#pragma once

#include "rushlight/message.h"
#include "tasks/sight.h"
#include "text/template/template.h"

namespace rushlight::chat {

// What a template does with content that is a list of parts. It is found by trying.
struct PartHabits {
  PartHabits() = default;
  PartHabits(const Template& source, const json::object& special_tokens);

  bool needs_parts = false;  // Even for text alone.
  std::string with_image;    // What it wrote for an image and a question.
};

// The images of one conversation on their way into a prompt. Until the template runs, each is a stand-in
// within its message's text, so whatever drops, joins or rewrites messages need not know of them.
class ConversationImages {
 public:
  explicit ConversationImages(const Sight& sight) : sight_(sight) {}

  // The message's text, with a stand-in for each of its images.
  std::string content_of(const Message& message);

  struct Rendered {
    MarkedText text;
    std::vector<PromptImage> images;
  };
  // Runs the template on `variables`, and writes out each image as the model's processor would.
  Rendered render(const Template& source, const PartHabits& habits, json::object variables,
                  const json::object& special_tokens) const;

 private:
  std::vector<size_t> take_stand_ins(json::value& content, bool as_parts, bool needs_parts) const;
  MarkedText with_placeholders(const MarkedText& prompt) const;
  Rendered expanded(const MarkedText& prompt, const std::vector<size_t>& shown) const;

  const Sight& sight_;
  std::string secret_;  // Stand-ins are this and then three digits, so that no caller can write one.
  std::vector<Image> images_;
};

}  // namespace rushlight::chat
