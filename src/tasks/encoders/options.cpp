#include <strings.h>

#include "base/error.h"
#include "base/json.h"
#include "rushlight/classifier.h"
#include "rushlight/embedder.h"
#include "rushlight/reranker.h"

namespace rushlight {
namespace {

// Takes options out of a JSON object, one by one. Null leaves an option as it is.
class OptionReader {
 public:
  OptionReader(const Json& object, LengthOptions& length)
      : given_(parse_json_object(object.text, "the options")) {
    take("max_length", length.max_length);
    take("truncate", length.truncate);
  }

  template <class T>
  void take(std::string_view name, std::optional<T>& option) {
    option = get_optional<T>(given_, name);
    given_.erase(name);
  }

  void take(std::string_view name, bool& option) {
    option = get_or(given_, name, option);
    given_.erase(name);
  }

  void take(std::string_view name, std::optional<Pooling>& option) {
    std::optional<std::string> text;
    take(name, text);
    if (text) option = parse_pooling(*text);
  }

  void refuse_rest(std::string_view task) const {
    if (!given_.empty()) fail("there is no {} option \"{}\"", task, std::string_view(given_.begin()->key()));
  }

 private:
  json::object given_;
};

}  // namespace

Pooling parse_pooling(const std::string& name) {
  const auto is = [&](const char* spelling) { return strcasecmp(name.c_str(), spelling) == 0; };
  if (is("mean")) return Pooling::kMean;
  if (is("first") || is("cls")) return Pooling::kFirst;
  if (is("last")) return Pooling::kLast;
  fail("pooling must be mean, first or last, not \"{}\"", name);
}

EmbedOptions EmbedOptions::from_json(const Json& object) {
  EmbedOptions options;
  OptionReader reader(object, options);
  reader.take("prompt_name", options.prompt_name);
  reader.take("prompt", options.prompt);
  reader.take("dimensions", options.dimensions);
  reader.take("normalize", options.normalize);
  reader.take("pooling", options.pooling);
  reader.take("project", options.project);
  reader.refuse_rest("embedding");
  return options;
}

RerankOptions RerankOptions::from_json(const Json& object) {
  RerankOptions options;
  OptionReader reader(object, options);
  reader.take("sigmoid", options.sigmoid);
  reader.take("best_window", options.best_window);
  reader.take("top_n", options.top_n);
  reader.take("instruction", options.instruction);
  reader.take("pooling", options.pooling);
  reader.refuse_rest("reranking");
  return options;
}

ClassifyOptions ClassifyOptions::from_json(const Json& object) {
  ClassifyOptions options;
  OptionReader reader(object, options);
  reader.take("multi_label", options.multi_label);
  reader.take("top_n", options.top_n);
  reader.refuse_rest("classification");
  return options;
}

}  // namespace rushlight
