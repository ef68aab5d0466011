#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "commands.h"

// What the commands' declarations share.
namespace rushlight::cli {

// A command with --json, which checks the load and generation options before it runs.
CLI::App& add_command(CLI::App& app, const char* name, const char* help, Arguments& arguments,
                      std::function<void(const Arguments&)> run);
CLI::Option* add_model_argument(CLI::App& command, std::string& model);

template <class T>
CLI::Option* add_option(CLI::App& command, const std::string& flag, std::optional<T>& target,
                        const std::string& help) {
  return command.add_option_function<T>(
                    flag, [&target](const T& value) { target = value; }, help)
      ->allow_extra_args(false);
}
CLI::Option* add_option(CLI::App& command, const std::string& flag, std::optional<bool>& target,
                        const std::string& help);

// What the library refuses in `check` is wrong usage.
void as_usage(const std::function<void()>& check);
// The same holds for `parse`.
CLI::Option* add_parsed(CLI::App& command, const std::string& flag,
                        const std::function<void(const std::string&)>& parse, const std::string& help);

void add_load_options(CLI::App& command, LoadOptions& options);
void add_generation_options(CLI::App& command, GenerationOptions& options);

// embed, rerank, classify and ner.
void declare_encoder_commands(CLI::App& app, Arguments& arguments);

// Makes every numeric option of a command plain decimal.
void require_decimals(CLI::App& command);

}  // namespace rushlight::cli
