#include "flags.h"

#include <fmt/core.h>

#include <charconv>

#include "input.h"
#include "rushlight/error.h"

namespace rushlight::cli {
namespace {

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

CLI::Option* add_option(CLI::App& command, const std::string& flag, std::optional<Json>& target,
                        const std::string& help) {
  const auto parse = [&target](const std::string& text) {
    target = Json{text.starts_with('@') ? read_text(text.substr(1)) : text};
  };
  return add_parsed(command, flag, parse, help)->type_name("JSON|@FILE");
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

}  // namespace

CLI::App& add_command(CLI::App& app, const char* name, const char* help, Arguments& arguments,
                      std::function<void(const Arguments&)> run) {
  CLI::App& command = *app.add_subcommand(name, help)->callback([&arguments, run = std::move(run)] {
    as_usage([&] { arguments.load.check(); });
    as_usage([&] { arguments.generation.check(); });
    run(arguments);
  });
  command.add_flag("--json", arguments.json, "Print JSON, one object a line");
  return command;
}

CLI::Option* add_model_argument(CLI::App& command, std::string& model) {
  return command
      .add_option("model", model, "A GGUF file, a folder, org/name, org/name@file.gguf or org/name:Q4_K_M")
      ->required();
}

CLI::Option* add_option(CLI::App& command, const std::string& flag, std::optional<bool>& target,
                        const std::string& help) {
  return command.add_flag_function(
      flag + ",!--no" + flag.substr(1), [&target](std::int64_t count) { target = count > 0; }, help);
}

void as_usage(const std::function<void()>& check) {
  try {
    check();
  } catch (const Error& error) {
    throw CLI::ValidationError(error.what());
  }
}

CLI::Option* add_parsed(CLI::App& command, const std::string& flag,
                        const std::function<void(const std::string&)>& parse, const std::string& help) {
  return command.add_option_function<std::string>(
      flag, [parse](const std::string& text) { as_usage([&] { parse(text); }); }, help);
}

void add_load_options(CLI::App& command, LoadOptions& options) {
  command.option_defaults()->group("Loading");
  add_parsed(
      command, "--quantize", [&](const std::string& name) { options.quantize = parse_quantize(name); },
      "q8 or q4: hold floating-point weights in 8 bits, or mostly in 4");
  add_parsed(
      command, "--kv-type", [&](const std::string& name) { options.kv_type = parse_kv_type(name); },
      "q8: hold keys and values in 8 bits, on the CPU");
  add_option(command, "-t,--threads", options.threads, "By default, every core that this process may use");
  add_option(command, "-c,--context", options.context,
             "Tokens in a prompt and its reply; by default, the model's own");
  add_parsed(
      command, "--memory", [&](const std::string& text) { options.memory = parse_bytes(text); },
      "For weights and KV, such as 8GB; by default, 80% of what is available");
  add_parsed(
      command, "--prefix-memory", [&](const std::string& text) { options.prefix_memory = parse_bytes(text); },
      "Of that, the most for prefixes that no reply is using");
  command.add_option("--device", options.device, "auto, cpu, cuda or cuda:N");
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

}  // namespace rushlight::cli
