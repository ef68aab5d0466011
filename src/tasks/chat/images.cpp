#include "tasks/chat/images.h"

#include <random>

#include "base/error.h"
#include "image/source.h"

namespace rushlight::chat {
namespace {

constexpr size_t kMaxImages = 256;
constexpr size_t kDigits = 3;
constexpr std::string_view kQuestion = "What is in it?";
constexpr size_t kNowhere = std::string::npos;

json::object text_part(std::string_view text) { return {{"type", "text"}, {"text", text}}; }
json::object image_part() {
  json::object part;
  part["type"] = "image";
  return part;
}

// Empty unless the question is in it.
std::string try_content(const Template& source, const json::object& special_tokens, json::value content) {
  json::object variables = {{"add_generation_prompt", true}, {"tools", nullptr}};
  variables["messages"].emplace_array().push_back(
      json::object{{"role", "user"}, {"content", std::move(content)}});
  try {
    std::string text = source.render(variables, special_tokens).bytes();
    return text.find(kQuestion) == kNowhere ? "" : text;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

PartHabits::PartHabits(const Template& source, const json::object& special_tokens)
    : with_image(try_content(source, special_tokens, json::array{image_part(), text_part(kQuestion)})) {
  needs_parts = !with_image.empty() && try_content(source, special_tokens, json::value(kQuestion)).empty();
}

std::string ConversationImages::content_of(const Message& message) {
  std::string text;
  size_t done = 0;
  for (const auto& [image, offset] : message.images) {
    sight_.model();
    if (images_.size() == kMaxImages) fail("a conversation may have at most {} images", kMaxImages);
    if (offset < done || offset > message.content.size())
      fail("its images must be in order, and within its text");
    if (secret_.empty()) {
      std::random_device entropy;
      secret_ = fmt::format("x{:08x}{:08x}{:08x}", entropy(), entropy(), entropy());
    }
    text += fmt::format("{}{}{:0{}}", message.content.substr(done, offset - done), secret_, images_.size(),
                        kDigits);
    images_.push_back(image);
    done = offset;
  }
  return text.append(message.content, done);
}

// Returns which images the content has.
std::vector<size_t> ConversationImages::take_stand_ins(json::value& content, bool as_parts,
                                                       bool needs_parts) const {
  if (!content.is_string()) return {};
  std::vector<size_t> found;
  json::array parts;
  std::string_view rest = content.get_string();
  for (size_t at; !secret_.empty() && (at = rest.find(secret_)) != kNowhere;) {
    if (at > 0) parts.push_back(text_part(rest.substr(0, at)));
    parts.push_back(image_part());
    found.push_back(std::stoul(std::string(rest.substr(at + secret_.size(), kDigits))));
    rest.remove_prefix(at + secret_.size() + kDigits);
  }
  if (!rest.empty() || parts.empty()) parts.push_back(text_part(rest));
  if (needs_parts || (as_parts && !found.empty())) content = std::move(parts);
  return found;
}

// For a template that knows only text, and so has let the stand-ins through.
MarkedText ConversationImages::with_placeholders(const MarkedText& prompt) const {
  MarkedText result;
  size_t done = 0;
  for (size_t at; (at = prompt.bytes().find(secret_, done)) != kNowhere;) {
    (result += prompt.slice(done, at)) += MarkedText::trusted(sight_.model().family().written);
    done = std::min(at + secret_.size() + kDigits, prompt.bytes().size());
  }
  return result += prompt.slice(done, prompt.bytes().size());
}

ConversationImages::Rendered ConversationImages::expanded(const MarkedText& prompt,
                                                          const std::vector<size_t>& shown) const {
  const VisionModel& model = sight_.model();
  const std::string& placeholder = model.family().placeholder;
  std::vector<size_t> places;
  for (size_t at = 0; (at = prompt.bytes().find(placeholder, at)) != kNowhere; at += placeholder.size()) {
    if (!prompt.touches_caller(at, at + placeholder.size())) places.push_back(at);
  }
  if (places.size() != shown.size()) {
    fail("the chat template shows {} of the {} images; many show them only in a user's message",
         places.size(), shown.size());
  }
  Rendered result;
  size_t done = 0;
  for (size_t index = 0; index < shown.size(); ++index) {
    const Image& image = images_[shown[index]];
    const ImageLayout layout = model.layout(image.source().extent());
    result.images.push_back({image, layout.rows, layout.columns});
    (result.text += prompt.slice(done, places[index])) +=
        MarkedText::trusted(layout.spelt(sight_.row_marker()));
    done = places[index] + placeholder.size();
  }
  result.text += prompt.slice(done, prompt.bytes().size());
  return result;
}

ConversationImages::Rendered ConversationImages::render(const Template& source, const PartHabits& habits,
                                                        json::object variables,
                                                        const json::object& special_tokens) const {
  const bool as_parts =
      !images_.empty() && habits.with_image.find(sight_.model().family().placeholder) != kNowhere;
  std::vector<size_t> shown;
  if (habits.needs_parts || !images_.empty()) {
    for (json::value& message : variables["messages"].get_array()) {
      json::value* content = message.get_object().if_contains("content");
      if (content)
        std::ranges::copy(take_stand_ins(*content, as_parts, habits.needs_parts), std::back_inserter(shown));
    }
  }
  MarkedText prompt = source.render(variables, special_tokens);
  if (images_.empty()) return {std::move(prompt)};
  return expanded(with_placeholders(prompt), shown);
}

}  // namespace rushlight::chat
