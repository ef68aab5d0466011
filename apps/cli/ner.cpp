#include <fmt/format.h>

#include <map>
#include <utility>

#include "console.h"
#include "encoder_commands.h"
#include "input.h"
#include "rushlight/tagger.h"
#include "text_stream.h"

namespace rushlight::cli {
namespace {

TagOptions options_of(const EncoderArguments& own) {
  TagOptions options{own.threshold};
  for (const auto& [label, pattern] : own.patterns) {
    options.recognizers.push_back(Recognizer::patterns(label, {pattern}));
  }
  for (const auto& [label, file] : own.gazetteers) {
    options.recognizers.push_back(
        Recognizer::gazetteer(label, Recognizer::read_terms(file), own.case_sensitive));
  }
  return options;
}

// Removes and returns the first characters of UTF-8.
std::string_view take_characters(std::string_view& text, size_t count) {
  size_t end = 0;
  for (; end < text.size(); ++end) {
    const bool starts_one = (text[end] & 0xC0) != 0x80;
    if (starts_one && count-- == 0) break;
  }
  return std::exchange(text, text.substr(end)).substr(0, end);
}

class EntityPrinter {
 public:
  explicit EntityPrinter(bool as_json) : as_json_(as_json) {}

  // `origin` is given where the text is one of many.
  void print(std::string_view text, const std::vector<Entity>& entities, const Origin* origin) {
    if (!as_json_ && shows_colours()) return highlight(text, entities);
    for (const Entity& entity : entities) {
      print_result(
          as_json_ ? fmt::format(R"({{{}"text":{},"label":{},"start":{},"end":{},"score":{},"source":"{}"}})"
                                 "\n",
                                 origin ? origin->members() + "," : "", in_quotes(entity.text),
                                 in_quotes(entity.label), entity.start, entity.end, entity.score,
                                 to_string(entity.source))
                   : fmt::format("{}{}\t{}\t{}\t{:.4f}\t{}\n",
                                 origin ? fmt::format("{}\t", origin->line) : "", entity.start, entity.end,
                                 in_cell(entity.label), entity.score, in_cell(entity.text)));
    }
  }

 private:
  void highlight(std::string_view text, const std::vector<Entity>& entities) {
    size_t done = 0;
    for (const Entity& entity : entities) {
      print_result(take_characters(text, entity.start - done));
      const size_t colour = colours_.try_emplace(entity.label, colours_.size()).first->second;
      print_coloured(fmt::format("{} [{}]", take_characters(text, entity.end - entity.start), entity.label),
                     colour);
      done = entity.end;
    }
    print_result(fmt::format("{}{}", text, text.ends_with('\n') ? "" : "\n"));
  }

  bool as_json_;
  std::map<std::string, size_t> colours_;  // By label.
};

void print_tokens(const Tagger& model, const std::string& text, const Origin* origin, const Poll& poll) {
  const std::vector<std::string>& labels = model.labels();
  for (const TaggedToken& token : model.tokens(text, poll)) {
    std::vector<std::string> members;
    members.reserve(labels.size());
    for (size_t at = 0; at < labels.size(); ++at) {
      members.push_back(fmt::format("{}:{}", in_quotes(labels[at]), token.probabilities[at]));
    }
    print_result(fmt::format(R"({{{}"token_id":{},"start":{},"end":{},"label":{},"probabilities":{{{}}}}})"
                             "\n",
                             origin ? origin->members() + "," : "", token.token_id, token.span.begin,
                             token.span.end, in_quotes(labels[token.label]), fmt::join(members, ",")));
  }
}

}  // namespace

void run_ner(const Arguments& arguments, const EncoderArguments& own) {
  const TagOptions options = options_of(own);
  EntityPrinter printer(arguments.json);
  if (!own.by_lines && !own.field) {
    const std::string text = read_text(arguments.file);
    const Tagger model = Tagger::load(arguments.model, arguments.load);
    if (own.by_tokens) return print_tokens(model, text, nullptr, {});
    return printer.print(text, model.entities(text, options), nullptr);
  }
  TextStream stream(arguments.file, own.field);
  const Tagger model = Tagger::load(arguments.model, arguments.load);
  const auto list = [&](const std::vector<std::string>& texts, std::span<const Origin> origins,
                        const Poll& poll) {
    if (!texts.empty()) print_tokens(model, texts[0], origins.data(), poll);
    return std::vector<size_t>();
  };
  if (own.by_tokens) return stream.run(model.max_length(), list, 1);
  const auto tag = [&](const std::vector<std::string>& texts, std::span<const Origin> origins,
                       const Poll& poll) {
    const std::vector<std::vector<Entity>> found = model.entities_batch(texts, options, poll);
    for (size_t at = 0; at < texts.size(); ++at) printer.print(texts[at], found[at], &origins[at]);
    return std::vector<size_t>();  // A tagger cuts nothing.
  };
  stream.run(model.max_length(), tag);
}

}  // namespace rushlight::cli
