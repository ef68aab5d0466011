#include "rushlight/language_model.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "doorbell.h"
#include "models.h"

namespace rushlight::python {
namespace {

namespace nb = nanobind;

struct Conversation {
  Conversation(std::string messages, const std::vector<Image>& images)
      : list(messages_from_json({std::move(messages)}, images)) {}

  std::vector<Message> list;
};

std::string to_string(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

void wait_for_delta(const ReplyStream& stream) {
  while (!stream.wait(std::chrono::milliseconds(100))) check_signals();
}

ReplyStream chat_stream(const LanguageModel& model, const Conversation& messages, std::string options) {
  return model.chat_stream(messages.list, GenerationOptions::from_json({std::move(options)}));
}

ReplyStream complete_stream(const LanguageModel& model, const Prompt& prompt, std::string options) {
  return model.complete_stream(prompt, GenerationOptions::from_json({std::move(options)}));
}

std::vector<std::string> documents_of(std::vector<Reply> replies) {
  std::vector<std::string> documents;
  documents.reserve(replies.size());
  for (Reply& reply : replies) documents.push_back(std::exchange(reply, {}).to_json().text);
  return documents;
}

std::vector<std::string> chat_batch(const LanguageModel& model, std::vector<Conversation> given,
                                    std::string options) {
  std::vector<std::vector<Message>> conversations;
  conversations.reserve(given.size());
  for (Conversation& conversation : given) conversations.push_back(std::move(conversation.list));
  return documents_of(
      model.chat_batch(conversations, GenerationOptions::from_json({std::move(options)}), check_signals));
}

std::vector<std::string> complete_batch(const LanguageModel& model, const std::vector<Prompt>& prompts,
                                        std::string options) {
  return documents_of(
      model.complete_batch(prompts, GenerationOptions::from_json({std::move(options)}), check_signals));
}

std::string render(const LanguageModel& model, const Conversation& messages, std::string options) {
  return model.render(messages.list, GenerationOptions::from_json({std::move(options)}));
}

using Logits = nb::ndarray<nb::numpy, float>;

Logits as_logits(const LanguageModel& model, std::vector<float> values) {
  const auto columns = static_cast<size_t>(model.vocabulary_size());
  const size_t rows = values.size() / columns;
  return to_array(std::move(values), {rows, columns});
}

Logits logits(const LanguageModel& model, const std::vector<Token>& tokens) {
  return as_logits(model, without_gil([&] { return model.logits(tokens, check_signals); }));
}

Logits chat_logits(const LanguageModel& model, const Conversation& messages, std::string options_json) {
  const GenerationOptions options = GenerationOptions::from_json({std::move(options_json)});
  return as_logits(model,
                   without_gil([&] { return model.chat_logits(messages.list, options, check_signals); }));
}

// Results cross as JSON, so that their shape is written once for every interface.
std::optional<std::string> next(ReplyStream& stream) {
  wait_for_delta(stream);
  const std::optional<Delta> delta = stream.next();
  return delta ? std::optional(delta->to_json().text) : std::nullopt;
}

std::string finish(ReplyStream& stream) { return stream.finish(check_signals).to_json().text; }

// A stream may ring after its loop has gone, so the two share the doorbell.
struct SharedDoorbell {
  std::shared_ptr<Doorbell> bell = std::make_shared<Doorbell>();
};

template <void (ReplyStream::*kWatch)(std::function<void()>)>
void ring_on(ReplyStream& stream, const SharedDoorbell& shared, std::uint64_t ticket) {
  (stream.*kWatch)([bell = shared.bell, ticket] { bell->ring(ticket); });
}

}  // namespace

void bind_language_model(nb::module_& module) {
  nb::class_<Image>(module, "Image")
      .def_static("from_file", &Image::from_file, WithoutGil())
      .def_static("from_bytes", [](const nb::bytes& bytes) { return Image::from_bytes(to_string(bytes)); })
      .def_static("from_rgb",
                  [](int width, int height, const nb::bytes& pixels) {
                    return Image::from_rgb(width, height, to_string(pixels));
                  })
      .def_static("check_size", &Image::check_size);
  nb::class_<Conversation>(module, "Conversation").def(nb::init<std::string, const std::vector<Image>&>());

  nb::class_<SharedDoorbell>(module, "Doorbell")
      .def(nb::init<>())
      .def("fileno", [](const SharedDoorbell& self) { return self.bell->descriptor(); })
      .def("answer", [](const SharedDoorbell& self) { return self.bell->answer(); });

  nb::class_<ReplyStream>(module, "ReplyStream")
      .def("next", &next, WithoutGil())
      .def("finish", &finish, WithoutGil())
      .def("ring_on_delta", &ring_on<&ReplyStream::on_delta>)
      .def("ring_on_end", &ring_on<&ReplyStream::on_end>)
      .def("cancel", &ReplyStream::cancel);

  nb::class_<LanguageModel>(module, "LanguageModel")
      .def_static("load", &load_model<LanguageModel>, nb::arg("reference"), nb::arg("options"),
                  nb::arg("progress").none())
      .def("chat_stream", &chat_stream, WithoutGil())
      .def("complete_stream", &complete_stream, WithoutGil())
      .def("chat_batch", &chat_batch, WithoutGil())
      .def("complete_batch", &complete_batch, WithoutGil())
      .def("render", &render, WithoutGil())
      .def("logits", &logits)
      .def("chat_logits", &chat_logits)
      .def("tokenizer", &LanguageModel::tokenizer)
      .def("vocabulary_size", &LanguageModel::vocabulary_size)
      .def("context", &LanguageModel::context)
      .def("threads", &LanguageModel::threads)
      .def("device", &LanguageModel::device)
      .def("device_reason", &LanguageModel::device_reason)
      .def("backend", &LanguageModel::backend);
}

}  // namespace rushlight::python
