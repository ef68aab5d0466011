#include <array>

#include "models.h"
#include "rushlight/embedder.h"
#include "rushlight/reranker.h"
#include "rushlight/tagger.h"

namespace rushlight::ruby {
namespace {

using Texts = std::vector<std::string>;

template <class List, class Function>
auto map(const List& list, const Function& function) {
  std::vector<decltype(function(list[0]))> results;
  results.reserve(list.size());
  for (const auto& element : list) results.push_back(function(element));
  return results;
}

// The values, their shape, and how many texts were cut.
auto parts_of(Embeddings vectors) {
  const std::array<size_t, 2> shape = {vectors.size(), static_cast<size_t>(vectors.dimensions)};
  return std::tuple(PackedFloats{std::move(vectors.values)}, shape, vectors.truncated.size());
}

auto rows_of(const std::vector<Entity>& entities) {
  return map(entities, [](const Entity& entity) {
    return std::tuple(entity.text, entity.label, entity.start, entity.end, entity.score, entity.token_start,
                      entity.token_end);
  });
}

template <class Model>
Class<Model> encoder_class(VALUE core, const char* name) {
  return model_class<Model>(core, name).quick("max_length", [](const Model& self) {
    return self.max_length();
  });
}

void bind_embedder(VALUE core) {
  encoder_class<Embedder>(core, "Embedder")
      .quick("dimensions", [](const Embedder& self) { return self.dimensions(); })
      .slow("embed",
            [](const Embedder& self, const Texts& texts, const Json& options) {
              return parts_of(self.embed(texts, EmbedOptions::from_json(options), check_interrupts));
            })
      .slow("embed_tokens", [](const Embedder& self, const std::string& text, const Json& options) {
        return parts_of(self.embed_tokens(text, EmbedOptions::from_json(options), check_interrupts));
      });
}

void bind_reranker(VALUE core) {
  encoder_class<Reranker>(core, "Reranker")
      .slow("rank",
            [](const Reranker& self, const std::string& query, const Texts& documents, const Json& options) {
              return map(
                  self.rank(query, documents, RerankOptions::from_json(options), check_interrupts).entries,
                  [](const Ranking::Entry& entry) { return std::pair(entry.index, entry.score); });
            })
      .slow("encode", [](const Reranker& self, const std::string& query, const std::string& document,
                         const Json& options) {
        EncodedPair pair = self.encode(query, document, RerankOptions::from_json(options));
        return std::pair(std::move(pair.token_ids), std::move(pair.segments));
      });
}

void bind_tagger(VALUE core) {
  encoder_class<Tagger>(core, "Tagger")
      .quick("labels", [](const Tagger& self) { return self.labels(); })
      .slow("entities",
            [](const Tagger& self, const std::string& text, float threshold) {
              return rows_of(self.entities(text, {.threshold = threshold}, check_interrupts));
            })
      .slow("tokens", [](const Tagger& self, const std::string& text) {
        return map(self.tokens(text, check_interrupts), [](const TaggedToken& token) {
          return std::tuple(token.token_id, token.label, token.probabilities);
        });
      });
}

// The indexes of the entities that are kept. The merge reads no token indexes, so one carries ours through.
std::vector<size_t> merge(const std::vector<size_t>& starts, const std::vector<size_t>& ends,
                          const std::vector<float>& scores) {
  std::vector<Entity> entities;
  entities.reserve(starts.size());
  for (size_t index = 0; index < starts.size(); ++index) {
    entities.push_back(
        {.start = starts[index], .end = ends.at(index), .score = scores.at(index), .token_start = index});
  }
  return map(merge_entities(std::move(entities)), [](const Entity& entity) { return entity.token_start; });
}

void bind_recognizer(VALUE core) {
  Class<Recognizer>(core, "Recognizer")
      .slow("gazetteer", [](const Texts& terms,
                            bool case_sensitive) { return Recognizer::gazetteer("", terms, case_sensitive); })
      .slow("read_terms", [](const std::string& path) { return Recognizer::read_terms(path); })
      .slow("find", [](const Recognizer& self, const std::string& text) { return rows_of(self.find(text)); })
      .slow("merge", [](const std::vector<size_t>& starts, const std::vector<size_t>& ends,
                        const std::vector<float>& scores) { return merge(starts, ends, scores); });
}

}  // namespace

void bind_encoders(VALUE core) {
  bind_embedder(core);
  bind_reranker(core);
  bind_tagger(core);
  bind_recognizer(core);
}

}  // namespace rushlight::ruby
