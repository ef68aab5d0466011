#include "encoder_commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <utility>

#include "console.h"
#include "npy_file.h"
#include "text_stream.h"

// The commands that give a result for each line: embed, rerank and classify.
namespace rushlight::cli {
namespace {

using Texts = std::vector<std::string>;
using Origins = std::span<const Origin>;

bool was_cut(const InputReport& report, size_t index) {
  return std::ranges::binary_search(report.truncated, index);
}

std::string json_line(const Origin& origin, std::string_view members, bool cut) {
  return fmt::format("{{{},{}{}}}\n", origin.members(), members, cut ? ",\"truncated\":true" : "");
}

void print_token_vectors(TextStream& stream, const Embedder& model, const EmbedOptions& options) {
  const auto embed = [&](const Texts& texts, Origins origins, const Poll& poll) {
    if (texts.empty()) return model.embed({}, options).truncated;  // It checks the options.
    const Embeddings vectors = model.embed_tokens(texts[0], options, poll);
    Texts rows;
    for (size_t at = 0; at < vectors.size(); ++at)
      rows.push_back(fmt::format("[{}]", fmt::join(vectors[at], ",")));
    print_result(
        json_line(origins[0], fmt::format("\"embeddings\":[{}]", fmt::join(rows, ",")), was_cut(vectors, 0)));
    return vectors.truncated;
  };
  stream.run(options.max_length.value_or(model.max_length()), embed, 1);
}

// Keeps the best lines of a ranking, and never many more than are wanted.
class Leaders {
 public:
  explicit Leaders(std::optional<int> top_n) : wanted_(top_n ? *top_n : SIZE_MAX) {}

  void add(float logit, std::string line) {
    entries_.emplace_back(logit, std::move(line));
    if (entries_.size() / 2 > wanted_) settle();
  }

  void print() {
    settle();
    for (const auto& [logit, line] : entries_) print_result(line);
  }

 private:
  using Entry = std::pair<float, std::string>;

  void settle() {
    std::ranges::stable_sort(entries_, std::greater(), &Entry::first);
    entries_.resize(std::min(entries_.size(), wanted_));
  }

  size_t wanted_;
  std::vector<Entry> entries_;
};

}  // namespace

void run_embed(const Arguments& arguments, const EncoderArguments& own) {
  if (own.output && !boost::iends_with(*own.output, ".npy")) {
    throw WrongUsage("--output must end in .npy; JSON Lines go to standard output");
  }
  if (own.output && arguments.json) throw WrongUsage("give --output or --json, not both");
  TextStream stream(arguments.file, own.field);
  const Embedder model = Embedder::load(arguments.model, arguments.load);
  if (own.by_tokens) return print_token_vectors(stream, model, own.embed);
  std::optional<NpyFile> array;
  if (own.output) array.emplace(*own.output);

  const auto embed = [&](const Texts& texts, Origins origins, const Poll& poll) {
    const Embeddings vectors = model.embed(texts, own.embed, poll);
    for (size_t at = 0; at < texts.size(); ++at) {
      if (array) {
        array->put(own.field ? origins[at].index : origins[at].line - 1, vectors[at]);
      } else {
        const std::string members = fmt::format("\"embedding\":[{}]", fmt::join(vectors[at], ","));
        print_result(json_line(origins[at], members, was_cut(vectors, at)));
      }
    }
    return vectors.truncated;
  };
  stream.run(own.embed.max_length.value_or(model.max_length()), embed);
  if (array) array->finish(own.embed.dimensions.value_or(model.dimensions()));
}

void run_rerank(const Arguments& arguments, const EncoderArguments& own) {
  if (own.rerank.top_n && !own.sorts) throw WrongUsage("give --top-n or --no-sort, not both");
  TextStream stream(arguments.file, own.field);
  const Reranker model = Reranker::load(arguments.model, arguments.load);
  RerankOptions options = own.rerank;
  Leaders leaders(std::exchange(options.top_n, std::nullopt));
  const bool sigmoid = std::exchange(options.sigmoid, false);  // It rounds high logits to the same score.

  const auto score = [&](const Texts& texts, Origins origins, const Poll& poll) {
    const Scores logits = model.score(own.query, texts, options, poll);
    for (size_t at = 0; at < texts.size(); ++at) {
      const float logit = logits.values[at];
      const float shown = sigmoid ? 1 / (1 + std::exp(-logit)) : logit;
      std::string line = arguments.json
                             ? json_line(origins[at],
                                         fmt::format(R"("index":{},"score":{},"text":{})", origins[at].index,
                                                     shown, in_quotes(texts[at])),
                                         was_cut(logits, at))
                             : fmt::format("{}\t{:.4f}\t{}\n", origins[at].line, shown, in_cell(texts[at]));
      own.sorts ? leaders.add(logit, std::move(line)) : print_result(line);
    }
    return logits.truncated;
  };
  stream.run(options.max_length.value_or(model.max_length()), score);
  leaders.print();
}

void run_classify(const Arguments& arguments, const EncoderArguments& own) {
  TextStream stream(arguments.file, own.field);
  const Classifier model = Classifier::load(arguments.model, arguments.load);
  const auto classify = [&](const Texts& texts, Origins origins, const Poll& poll) {
    const Classifications result = model.classify(texts, own.classify, poll);
    for (size_t at = 0; at < texts.size(); ++at) {
      Texts labels;
      for (const auto& [label, score] : result.labels[at]) {
        labels.push_back(arguments.json ? fmt::format(R"({{"label":{},"score":{}}})", in_quotes(label), score)
                                        : fmt::format("{}\t{:.4f}", in_cell(label), score));
      }
      print_result(arguments.json
                       ? json_line(origins[at], fmt::format("\"labels\":[{}]", fmt::join(labels, ",")),
                                   was_cut(result, at))
                       : fmt::format("{}\t{}\n", origins[at].line, fmt::join(labels, "\t")));
    }
    return result.truncated;
  };
  stream.run(own.classify.max_length.value_or(model.max_length()), classify);
}

}  // namespace rushlight::cli
