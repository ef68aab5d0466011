#include "rushlight/language_model.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"

namespace rushlight::python {
namespace {

namespace nb = nanobind;

void wait_for_delta(const ReplyStream& stream) {
  while (!stream.wait(std::chrono::milliseconds(100))) check_signals();
}

LanguageModel load(const std::filesystem::path& reference, std::string options_json, nb::handle progress) {
  LoadOptions options = LoadOptions::from_json({std::move(options_json)});
  options.progress = hub_options({}, progress).progress;
  const ReleaseGil released;
  return LanguageModel::load(reference, options);
}

ReplyStream chat_stream(const LanguageModel& model, std::string messages, std::string options) {
  return model.chat_stream(messages_from_json({std::move(messages)}),
                           GenerationOptions::from_json({std::move(options)}));
}

ReplyStream complete_stream(const LanguageModel& model, const Prompt& prompt, std::string options) {
  return model.complete_stream(prompt, GenerationOptions::from_json({std::move(options)}));
}

std::string render(const LanguageModel& model, std::string messages, std::string options) {
  return model.render(messages_from_json({std::move(messages)}),
                      GenerationOptions::from_json({std::move(options)}));
}

nb::ndarray<nb::numpy, float> logits(const LanguageModel& model, const std::vector<Token>& tokens) {
  auto values = std::make_unique<std::vector<float>>();
  {
    const ReleaseGil released;
    *values = model.logits(tokens, check_signals);
  }
  float* data = values->data();
  const nb::capsule owner(values.release(),
                          [](void* held) noexcept { delete static_cast<std::vector<float>*>(held); });
  return {data, {tokens.size(), static_cast<size_t>(model.vocabulary_size())}, owner};
}

// Results cross as JSON, so that their shape is written once for every interface.
std::optional<std::string> next(ReplyStream& stream) {
  wait_for_delta(stream);
  const std::optional<Delta> delta = stream.next();
  return delta ? std::optional(delta->to_json().text) : std::nullopt;
}

std::string finish(ReplyStream& stream) { return stream.finish(check_signals).to_json().text; }

}  // namespace

void bind_language_model(nb::module_& module) {
  nb::class_<ReplyStream>(module, "ReplyStream")
      .def("next", &next, WithoutGil())
      .def("finish", &finish, WithoutGil())
      .def("cancel", &ReplyStream::cancel);

  nb::class_<LanguageModel>(module, "LanguageModel")
      .def_static("load", &load, nb::arg("reference"), nb::arg("options"), nb::arg("progress").none())
      .def("chat_stream", &chat_stream, WithoutGil())
      .def("complete_stream", &complete_stream, WithoutGil())
      .def("render", &render, WithoutGil())
      .def("logits", &logits)
      .def("tokenizer", &LanguageModel::tokenizer)
      .def("vocabulary_size", &LanguageModel::vocabulary_size)
      .def("context", &LanguageModel::context)
      .def("threads", &LanguageModel::threads)
      .def("backend", &LanguageModel::backend);
}

}  // namespace rushlight::python
