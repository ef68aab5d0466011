#include "rushlight/tokenizer.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"

namespace rushlight::python {
namespace {

namespace nb = nanobind;

// Text arrives as bytes, so that a lone surrogate meets the library's own error.
std::string_view view_of(const nb::bytes& text) { return {text.c_str(), text.size()}; }

Tokenizer load(const std::filesystem::path& reference, std::string revision, nb::handle progress) {
  const HubOptions options = hub_options(std::move(revision), progress);
  const ReleaseGil released;
  return Tokenizer::load(reference, options);
}

std::vector<Token> encode(const Tokenizer& tokenizer, const nb::bytes& text, bool add_special_tokens) {
  const std::string_view view = view_of(text);
  const ReleaseGil released;
  return tokenizer.encode(view, add_special_tokens);
}

std::vector<std::vector<Token>> encode_batch(const Tokenizer& tokenizer, const std::vector<nb::bytes>& texts,
                                             bool add_special_tokens) {
  std::vector<std::string> copies;
  copies.reserve(texts.size());
  for (const nb::bytes& text : texts) copies.emplace_back(view_of(text));
  const ReleaseGil released;
  return tokenizer.encode_batch(copies, add_special_tokens);
}

std::string decode(const Tokenizer& tokenizer, const std::vector<Token>& ids, bool skip_special_tokens) {
  const ReleaseGil released;
  return tokenizer.decode(ids, skip_special_tokens);
}

std::vector<std::pair<size_t, size_t>> offsets(const Tokenizer& tokenizer, const nb::bytes& text,
                                               bool add_special_tokens) {
  const std::string_view view = view_of(text);
  const ReleaseGil released;
  std::vector<std::pair<size_t, size_t>> pairs;
  for (const auto& [begin, end] : tokenizer.offsets(view, add_special_tokens)) pairs.emplace_back(begin, end);
  return pairs;
}

}  // namespace

void bind_tokenizer(nb::module_& module) {
  nb::class_<Tokenizer>(module, "Tokenizer")
      .def_static("load", &load, nb::arg("reference"), nb::arg("revision"), nb::arg("progress").none())
      .def("encode", &encode)
      .def("encode_batch", &encode_batch)
      .def("decode", &decode)
      .def("offsets", &offsets)
      .def("size", &Tokenizer::size)
      .def("spelling", &Tokenizer::spelling);
}

}  // namespace rushlight::python
