#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>

#include "commands.h"
#include "console.h"
#include "input.h"
#include "progress_bar.h"
#include "rushlight/error.h"

namespace rushlight::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;
constexpr const char* kDefaultChatModel = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

// CLI11's own conversion reads 010 as octal, nothing as zero, and too much as the most that fits.
template <class T>
T parse_number(const std::string& flag, std::string_view text) {
  T number{};
  const size_t sign = text.starts_with('+') && !text.starts_with("+-") ? 1 : 0;
  const auto [end, error] = std::from_chars(text.begin() + sign, text.end(), number);
  if (error == std::errc() && end == text.end()) return number;
  const std::string wanted =
      std::is_integral_v<T> ? fmt::format("a {}-bit integer", 8 * sizeof(T)) : "a number";
  throw CLI::ValidationError(fmt::format("{} must be {}, not \"{}\"", flag, wanted, text));
}

// Makes every numeric option of a command plain decimal.
void require_decimals(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    const std::string flag = option->get_name();
    const std::string type = option->get_type_name();
    if (type.starts_with("INT") || type.starts_with("UINT")) {
      option->transform(
          [flag](const std::string& text) { return std::to_string(parse_number<std::int64_t>(flag, text)); });
    } else if (type.starts_with("FLOAT")) {
      option->each([flag](const std::string& text) { parse_number<float>(flag, text); });
    }
  }
}

template <class T>
CLI::Option* add_option(CLI::App& command, const std::string& flag, std::optional<T>& target,
                        const std::string& help) {
  return command.add_option_function<T>(
                    flag, [&target](const T& value) { target = value; }, help)
      ->allow_extra_args(false);
}

CLI::Option* add_option(CLI::App& command, const std::string& flag, std::optional<bool>& target,
                        const std::string& help) {
  return command.add_flag_function(
      flag + ",!--no" + flag.substr(1), [&target](std::int64_t count) { target = count > 0; }, help);
}

CLI::Option* add_option(CLI::App& command, const std::string& flag, std::optional<Json>& target,
                        const std::string& help) {
  return command
      .add_option_function<std::string>(
          flag, [&target](const std::string& text) { target = Json{text}; }, help)
      ->type_name("JSON");
}

CLI::Option* add_option(CLI::App& command, const std::string& flag,
                        std::optional<std::map<Token, float>>& target, const std::string& help) {
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  return command
      .add_option_function<Pairs>(
          flag,
          [&target, flag](const Pairs& pairs) {
            target.emplace();
            for (const auto& [token, bias] : pairs) {
              (*target)[parse_number<Token>(flag, token)] = parse_number<float>(flag, bias);
            }
          },
          help)
      ->delimiter('=')
      ->allow_extra_args(false)
      ->type_name("ID=BIAS");
}

// What the library refuses in an option is wrong usage.
template <class Check>
void as_usage(const Check& check) {
  try {
    check();
  } catch (const Error& error) {
    throw CLI::ValidationError(error.what());
  }
}

template <class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& flag, const Parse& parse,
                        const std::string& help) {
  return command.add_option_function<std::string>(
      flag, [parse](const std::string& text) { as_usage([&] { parse(text); }); }, help);
}

void add_load_options(CLI::App& command, LoadOptions& options) {
  command.option_defaults()->group("Loading");
  add_parsed(
      command, "--quantize", [&](const std::string& name) { options.quantize = parse_quantize(name); },
      "q8 or q4: hold floating-point weights in 8 bits, or mostly in 4");
  add_option(command, "-t,--threads", options.threads, "By default, every core that this process may use");
  add_option(command, "-c,--context", options.context,
             "Tokens in a prompt and its reply; by default, the model's own");
  add_parsed(
      command, "--memory", [&](const std::string& text) { options.memory = parse_bytes(text); },
      "For weights and KV, such as 8GB; by default, 80% of what is available");
  command.add_option("--device", options.device, "auto or cpu");
  command.add_option("--revision", options.revision, "A branch, tag or commit on the hub");
  command.add_option("--tokenizer", options.tokenizer, "Another model's tokenizer");
  add_parsed(
      command, "--chat-template",
      [&](const std::string& path) {
        options.chat_template = read_text(path);
        if (options.chat_template.find_first_not_of(" \t\n") == std::string::npos) {
          throw Error(fmt::format("the chat template in {} is empty", path));
        }
      },
      "A file with a Jinja template to use instead of the model's")
      ->type_name("FILE");
  command.add_flag("--prefix-cache,!--no-prefix-cache", options.prefix_cache,
                   "Reuse the work on earlier prompts (on)");
  command.add_flag("--draft,!--no-draft", options.draft, "Check several guessed tokens in each step (on)");
}

void add_generation_options(CLI::App& command, GenerationOptions& options) {
  command.option_defaults()->group("Generation");
  GenerationOptions::for_each([&](std::string name, auto member, const char* help) {
    std::ranges::replace(name, '_', '-');
    add_option(command, "--" + name, options.*member, help);
  });
}

void declare_commands(CLI::App& app, Arguments& arguments) {
  const auto command = [&](const char* name, const char* help, void (*run)(const Arguments&)) -> CLI::App& {
    CLI::App& added = *app.add_subcommand(name, help)->callback([&arguments, run] {
      as_usage([&] { arguments.load.check(); });
      as_usage([&] { arguments.generation.check(); });
      run(arguments);
    });
    added.add_flag("--json", arguments.json, "Print JSON, one object a line");
    return added;
  };
  const auto add_model = [&](CLI::App& to) {
    return to
        .add_option("model", arguments.model,
                    "A GGUF file, a folder, org/name, org/name@file.gguf or org/name:Q4_K_M")
        ->required();
  };

  CLI::App& chat = command("chat", "Converse at a terminal, or answer -p or piped input once", run_chat);
  add_model(chat)->required(false);
  chat.parse_complete_callback([&arguments] {
    if (!arguments.model.empty()) return;
    arguments.model = kDefaultChatModel;
    if (arguments.load.quantize == Quantize::kNone) arguments.load.quantize = Quantize::kQ8;
  });
  add_option(chat, "-p,--prompt", arguments.prompt, "The one message to answer, after any piped text");
  add_option(chat, "--system", arguments.system, "The system prompt");

  CLI::App& complete = command("complete", "Continue raw text, from -p or standard input", run_complete);
  add_model(complete);
  add_option(complete, "-p,--prompt", arguments.prompt, "The text to continue");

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
