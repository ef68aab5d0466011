#include <fmt/core.h>

#include "encoder_commands.h"
#include "flags.h"

namespace rushlight::cli {
namespace {

void add_length_options(CLI::App& command, LengthOptions& options) {
  add_option(command, "--max-length", options.max_length,
             "Tokens to read of a text; by default, the model's own");
  command.add_flag("--truncate,!--no-truncate", options.truncate, "Cut a longer text, rather than fail (on)");
}

void add_labelled(CLI::App& command, const std::string& flag, const std::string& form,
                  EncoderArguments::Labelled& target, const std::string& help) {
  const auto parse = [=, &target](const std::vector<std::string>& given) {
    for (const std::string& text : given) {
      const size_t sign = text.find('=');
      if (sign == 0 || sign == std::string::npos) {
        throw CLI::ValidationError(fmt::format("{} must be {}, not \"{}\"", flag, form, text));
      }
      target.emplace_back(text.substr(0, sign), text.substr(sign + 1));
    }
  };
  command.add_option_function<std::vector<std::string>>(flag, parse, help)
      ->allow_extra_args(false)
      ->type_name(form);
}

void add_pooling(CLI::App& command, std::optional<Pooling>& pooling, const std::string& help) {
  add_parsed(command, "--pooling", [&](const std::string& name) { pooling = parse_pooling(name); }, help);
}

void add_embed_options(CLI::App& command, EncoderArguments& own) {
  EmbedOptions& options = own.embed;
  add_option(command, "-o,--output", own.output, "Write a NumPy array, in place of JSON Lines")
      ->type_name("FILE.npy");
  add_option(command, "--prompt-name", options.prompt_name,
             "query, document, or another of the model's prompts");
  add_option(command, "--prompt", options.prompt, "Text to put before each input")->excludes("--prompt-name");
  add_option(command, "--dimensions", options.dimensions, "Keep only the leading values");
  add_option(command, "--normalize", options.normalize,
             "Scale to unit length; by default, as the model does");
  add_pooling(command, options.pooling, "mean, first or last; by default, the model's own");
  command.add_flag("--project,!--no-project", options.project, "Apply the model's Dense layers (on)");
  command.add_flag("--tokens", own.by_tokens, "Print a vector for each token")
      ->excludes("--output", "--dimensions", "--normalize", "--pooling");
  add_length_options(command, options);
}

void add_rerank_options(CLI::App& command, EncoderArguments& own) {
  RerankOptions& options = own.rerank;
  command.add_option("-q,--query", own.query, "What the documents should answer")->required();
  add_option(command, "--top-n", options.top_n, "Print only the best")->check(CLI::Range(1, INT_MAX));
  command.add_flag("--sort,!--no-sort", own.sorts, "Best first, rather than as they are read (on)");
  command.add_flag("--sigmoid", options.sigmoid, "Scores from 0 to 1, in place of logits");
  command.add_flag("--best-window", options.best_window, "Score a long document by its best part");
  add_option(command, "--instruction", options.instruction, "The task, for a language model that reranks");
  add_pooling(command, options.pooling, "mean, first or last, in place of the model's pooler");
  add_length_options(command, options);
}

void add_classify_options(CLI::App& command, EncoderArguments& own) {
  ClassifyOptions& options = own.classify;
  add_option(command, "--top-n", options.top_n, "Print only the best labels")->check(CLI::Range(1, INT_MAX));
  add_option(command, "--multi-label", options.multi_label,
             "Score each label alone; by default, as the model does");
  add_length_options(command, options);
}

void add_ner_options(CLI::App& command, EncoderArguments& own) {
  command.add_flag("--lines", own.by_lines, "Read a text a line, rather than the file as one");
  command.add_option("--threshold", own.threshold, "The least probability of a word in an entity (0)")
      ->check(CLI::Range(0.0, 1.0));
  add_labelled(command, "--pattern", "LABEL=REGEX", own.patterns, "Also find what this matches");
  add_labelled(command, "--gazetteer", "LABEL=FILE", own.gazetteers,
               "Also find the terms on this file's lines");
  command.add_flag("--case-sensitive", own.case_sensitive, "Match those terms only as they are written");
  command.add_flag("--tokens", own.by_tokens, "Print each token's probabilities, in place of entities")
      ->excludes("--threshold", "--pattern", "--gazetteer");
}

}  // namespace

void declare_encoder_commands(CLI::App& app, Arguments& arguments) {
  const auto own = std::make_shared<EncoderArguments>();  // The commands keep it alive.
  const auto declare = [&](const char* name, const char* help,
                           void (*run)(const Arguments&, const EncoderArguments&),
                           void (*add_options)(CLI::App&, EncoderArguments&)) {
    CLI::App& command =
        add_command(app, name, help, arguments, [run, own](const Arguments& all) { run(all, *own); });
    add_model_argument(command, arguments.model);
    command.add_option("file", arguments.file, "By default, standard input");
    add_option(command, "--field", own->field, "Read JSON Lines, with the text under this name");
    add_options(command, *own);
    add_load_options(command, arguments.load);
    command.get_option("--quantize")->description("q8: hold floating-point weights in 8 bits");
    command.get_option("--context")
        ->description("The most tokens to read at once; by default, the model's own");
    for (const char* flag : {"--chat-template", "--prefix-cache", "--prefix-memory", "--draft"}) {
      command.remove_option(command.get_option(flag));
    }
  };
  declare("embed", "Turn each line into a vector", run_embed, add_embed_options);
  declare("rerank", "Sort lines by how well they answer a query", run_rerank, add_rerank_options);
  declare("classify", "Label each line", run_classify, add_classify_options);
  declare("ner", "Find the named entities in a text", run_ner, add_ner_options);
}

}  // namespace rushlight::cli
