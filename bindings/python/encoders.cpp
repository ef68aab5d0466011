#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "models.h"
#include "rushlight/classifier.h"
#include "rushlight/embedder.h"
#include "rushlight/reranker.h"
#include "rushlight/tagger.h"

// A call that may cut its inputs returns its result and their indexes.
namespace rushlight::python {
namespace {

namespace nb = nanobind;

using Texts = std::vector<std::string>;

nb::tuple vectors_of(Embeddings result) {
  const size_t rows = result.size();
  return nb::make_tuple(to_array(std::move(result.values), {rows, static_cast<size_t>(result.dimensions)}),
                        result.truncated);
}

nb::tuple embed(const Embedder& model, const Texts& texts, const std::string& options) {
  return vectors_of(
      without_gil([&] { return model.embed(texts, EmbedOptions::from_json({options}), check_signals); }));
}

nb::tuple embed_tokens(const Embedder& model, const std::string& text, const std::string& options) {
  return vectors_of(without_gil(
      [&] { return model.embed_tokens(text, EmbedOptions::from_json({options}), check_signals); }));
}

nb::tuple score(const Reranker& model, const std::string& query, const Texts& documents,
                const std::string& options) {
  Scores scores = without_gil(
      [&] { return model.score(query, documents, RerankOptions::from_json({options}), check_signals); });
  return nb::make_tuple(to_array(std::move(scores.values), {documents.size()}), scores.truncated);
}

nb::tuple rank(const Reranker& model, const std::string& query, const Texts& documents,
               const std::string& options) {
  const Ranking ranking = without_gil(
      [&] { return model.rank(query, documents, RerankOptions::from_json({options}), check_signals); });
  nb::list entries;
  for (const auto& [index, value] : ranking.entries) entries.append(nb::make_tuple(index, value));
  return nb::make_tuple(entries, ranking.truncated);
}

nb::tuple classify(const Classifier& model, const Texts& texts, const std::string& options) {
  const Classifications result = without_gil(
      [&] { return model.classify(texts, ClassifyOptions::from_json({options}), check_signals); });
  nb::list rows;
  for (const std::vector<LabelScore>& labels : result.labels) {
    nb::list row;
    for (const auto& [label, value] : labels) row.append(nb::make_tuple(label, value));
    rows.append(row);
  }
  return nb::make_tuple(rows, result.truncated);
}

nb::list fields_of(const std::vector<Entity>& entities) {
  nb::list rows;
  for (const Entity& entity : entities) {
    rows.append(nb::make_tuple(entity.text, entity.label, entity.start, entity.end, entity.score,
                               to_string(entity.source)));
  }
  return rows;
}

nb::list entities(const Tagger& model, const Texts& texts, float threshold,
                  std::vector<Recognizer> recognizers) {
  const TagOptions options = {threshold, std::move(recognizers)};
  nb::list rows;
  for (const auto& found : without_gil([&] { return model.entities_batch(texts, options, check_signals); })) {
    rows.append(fields_of(found));
  }
  return rows;
}

nb::list tokens(const Tagger& model, const std::string& text) {
  nb::list rows;
  for (const TaggedToken& token : without_gil([&] { return model.tokens(text, check_signals); })) {
    rows.append(
        nb::make_tuple(token.token_id, token.span.begin, token.span.end, token.label, token.probabilities));
  }
  return rows;
}

nb::list find(const Recognizer& recognizer, const std::string& text) {
  return fields_of(without_gil([&] { return recognizer.find(text); }));
}

template <class Model>
nb::class_<Model, EncoderModel> bind_model(nb::module_& module, const char* name) {
  return nb::class_<Model, EncoderModel>(module, name)
      .def_static("load", &load_model<Model>, nb::arg("reference"), nb::arg("options"),
                  nb::arg("progress").none());
}

}  // namespace

void bind_encoders(nb::module_& module) {
  nb::class_<EncoderModel>(module, "EncoderModel")
      .def("tokenizer", &EncoderModel::tokenizer)
      .def("max_length", &EncoderModel::max_length)
      .def("threads", &EncoderModel::threads)
      .def("device", &EncoderModel::device)
      .def("device_reason", &EncoderModel::device_reason)
      .def("backend", &EncoderModel::backend);

  nb::class_<Recognizer>(module, "Recognizer")
      .def_static("patterns", &Recognizer::patterns, WithoutGil())
      .def_static("gazetteer", &Recognizer::gazetteer, WithoutGil())
      .def_static("read_terms", &Recognizer::read_terms, WithoutGil())
      .def("find", &find);

  bind_model<Embedder>(module, "Embedder")
      .def("embed", &embed)
      .def("embed_tokens", &embed_tokens)
      .def("dimensions", &Embedder::dimensions)
      .def("prompts", &Embedder::prompts);
  bind_model<Reranker>(module, "Reranker").def("score", &score).def("rank", &rank);
  bind_model<Classifier>(module, "Classifier").def("classify", &classify).def("labels", &Classifier::labels);
  bind_model<Tagger>(module, "Tagger")
      .def("entities", &entities)
      .def("tokens", &tokens)
      .def("labels", &Tagger::labels);
}

}  // namespace rushlight::python
