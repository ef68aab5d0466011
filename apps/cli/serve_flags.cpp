#include "serve_flags.h"

#include <cstdlib>
#include <mutex>

#include "console.h"
#include "input.h"
#include "server/settings.h"

namespace rushlight::cli {
namespace {

struct ServeArguments {
  server::Settings settings;
  std::vector<std::string> models;
  std::vector<std::string> model_options;
};

void add_setting(CLI::App& command, const std::string& flag, bool& target, const std::string& help) {
  command.add_flag(flag, target, help);
}

template <class T>
void add_setting(CLI::App& command, const std::string& flag, T& target, const std::string& help) {
  command.add_option(flag, target, help)->allow_extra_args(false);
}

void run_serve(ServeArguments& arguments) {
  server::Settings& settings = arguments.settings;
  as_usage([&] {
    for (const std::string& model : arguments.models) settings.add_model(model);
    for (const std::string& option : arguments.model_options) settings.set_model_option(option);
    if (!settings.api_key_file.empty())
      settings.add_keys(read_text(settings.api_key_file), settings.api_key_file);
    if (const char* keys = std::getenv("RUSHLIGHT_API_KEY")) settings.add_keys(keys, "RUSHLIGHT_API_KEY");
    settings.check();
  });
  std::mutex mutex;
  server::serve(settings, [&](std::string_view line) {
    const std::lock_guard lock(mutex);
    print_note(line);
  });
}

}  // namespace

void declare_serve(CLI::App& app, const ProgressCallback& progress) {
  const auto arguments = std::make_shared<ServeArguments>();
  server::Settings& settings = arguments->settings;
  settings.load.progress = progress;
  CLI::App& command =
      *app.add_subcommand("serve", "Serve models over HTTP, in OpenAI's and Anthropic's protocols");
  command.callback([arguments] { run_serve(*arguments); });
  command.add_option("models", arguments->models, "Each is MODEL or NAME=MODEL");
  // Options take effect in the order of their declarations, so every other flag overrides the file.
  add_parsed(
      command, "--config", [&settings](const std::string& path) { settings.read_config(path, read_text); },
      "A JSON file of settings and models")
      ->type_name("FILE");
  command.add_option("--set", arguments->model_options, "An option for one model")
      ->allow_extra_args(false)
      ->type_name("NAME.OPTION=VALUE");
  server::Settings::for_each([&](std::string name, auto member, const char* help) {
    std::ranges::replace(name, '_', '-');
    add_setting(command, "--" + name, settings.*member, help);
  });
  add_load_options(command, settings.load);
  add_generation_options(command, settings.load.defaults);
}

}  // namespace rushlight::cli
