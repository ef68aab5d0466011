#include <fmt/core.h>

#include <csignal>

#include "commands.h"
#include "console.h"
#include "flags.h"
#include "progress_bar.h"
#include "rushlight/error.h"
#include "serve_flags.h"

namespace rushlight::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;
constexpr const char* kDefaultChatModel = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

void declare_commands(CLI::App& app, Arguments& arguments) {
  const auto command = [&](const char* name, const char* help, void (*run)(const Arguments&)) -> CLI::App& {
    return add_command(app, name, help, arguments, run);
  };
  const auto add_model = [&](CLI::App& to) { return add_model_argument(to, arguments.model); };

  CLI::App& chat = command("chat", "Converse at a terminal, or answer -p or piped input once", run_chat);
  add_model(chat)->required(false);
  chat.parse_complete_callback([&arguments] {
    if (!arguments.model.empty()) return;
    arguments.model = kDefaultChatModel;
    if (arguments.load.quantize == Quantize::kNone) arguments.load.quantize = Quantize::kQ8;
  });
  add_option(chat, "-p,--prompt", arguments.prompt, "The one message to answer, after any piped text");
  add_option(chat, "--system", arguments.system, "The system prompt");
  chat.add_option("--image", arguments.images,
                  "A JPEG, PNG or WebP image for the first message; may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false);

  CLI::App& complete = command("complete", "Continue raw text, from -p or standard input", run_complete);
  add_model(complete);
  add_option(complete, "-p,--prompt", arguments.prompt, "The text to continue");

  declare_encoder_commands(app, arguments);

  CLI::App& tokenize = command("tokenize", "Print a text's token ids", run_tokenize);
  add_model(tokenize);
  tokenize.add_option("file", arguments.file, "By default, standard input");
  tokenize.add_flag("--add-special-tokens,!--no-add-special-tokens", arguments.add_special_tokens,
                    "Such as BOS (on)");
  tokenize.add_flag("--exact", arguments.exact, "Keep a byte-order mark and CRLF line ends");

  CLI::App& perplexity = command("perplexity", "Measure how well a model predicts a text", run_perplexity);
  add_model(perplexity);
  perplexity.add_option("file", arguments.file, "By default, standard input");
  add_option(perplexity, "--against", arguments.against, "A model to measure the KL divergence from");
  add_option(perplexity, "--max-tokens", arguments.generation.max_tokens, "Use only the text's first tokens");
  add_load_options(perplexity, arguments.load);
  perplexity.get_option("--context")->description("Tokens in a window; by default, at most 1024");

  CLI::App& pull = command("pull", "Download a model into the Hugging Face cache", run_pull);
  add_model(pull);
  for (CLI::App* with_hub : {&tokenize, &pull}) {
    with_hub->add_option("--revision", arguments.load.revision, "A branch, tag or commit on the hub");
  }
  command("list", "Show the models in the cache", run_list);
  add_model(command("remove", "Delete a model from the cache", run_remove));
  CLI::App& inspect = command("inspect", "Say what a model is, and whether it runs here", run_inspect);
  add_model(inspect);
  add_load_options(inspect, arguments.load);

  CLI::App& bench = command("bench", "Measure speed beside this machine's limits", run_bench);
  add_model(bench);
  bench.add_option("--prefill", arguments.prefill_tokens, "Tokens in the prompt (512)")
      ->check(CLI::Range(1, 1 << 20));
  bench.add_option("--decode", arguments.decode_tokens, "Tokens to generate (64)")
      ->check(CLI::Range(1, 1 << 20));
  bench.add_option("--depth", arguments.depth, "Tokens before the generated ones (0)")
      ->check(CLI::Range(0, 1 << 20));
  bench.add_option("--repeats", arguments.repeats, "Runs to take the median of (3)")
      ->check(CLI::Range(1, 1000));

  for (CLI::App* loading : {&chat, &complete, &bench}) add_load_options(*loading, arguments.load);
  for (CLI::App* generating : {&chat, &complete}) {
    add_option(*generating, "--jsonl", arguments.jsonl,
               "Answer a request on each line of this file, or of - for standard input")
        ->type_name("FILE")
        ->group("Options")
        ->excludes("--prompt");
    add_generation_options(*generating, arguments.generation);
  }
}

int run(int count, char** words) {
  CLI::App app("Rushlight runs language models straight from GGUF or safetensors files.", "rushlight");
  app.set_version_flag("--version", RUSHLIGHT_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;
  arguments.load.progress = progress_bar();
  declare_commands(app, arguments);
  declare_serve(app, arguments.load.progress);
  for (CLI::App* command : app.get_subcommands({})) require_decimals(*command);
  try {
    app.parse(count, words);
    if (!app.get_subcommands().empty()) return 0;
    fmt::print(stderr, "{}", app.help());
    return kWrongUsage;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  } catch (const WrongUsage& error) {
    print_error(error.what());
    return kWrongUsage;
  } catch (const Interrupted&) {
    std::signal(SIGINT, SIG_DFL);  // Dying of the signal tells a calling shell to stop too.
    std::raise(SIGINT);
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return kFailure;
}

}  // namespace
}  // namespace rushlight::cli

int main(int count, char** words) { return rushlight::cli::run(count, words); }
