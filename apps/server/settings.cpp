#include "settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <climits>
#include <filesystem>

#include "fields.h"

namespace rushlight::server {
namespace {

bool is_on_disk(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

// A config file's folder, which its paths start from.
struct ConfigFolder {
  // What is not there is left for the hub.
  std::string reference(const std::string& given) const {
    return !given.empty() && is_on_disk(path / given) ? (path / given).string() : given;
  }

  json::object resolved(json::object options) const {
    if (find(options, "tokenizer")) options["tokenizer"] = reference(get<std::string>(options, "tokenizer"));
    if (find(options, "chat_template_file")) {
      options["chat_template"] = read(path / get<std::string>(options, "chat_template_file"));
      options.erase("chat_template_file");
    }
    return options;
  }

  std::filesystem::path path;
  const std::function<std::string(const std::string&)>& read;
};

void check_range(std::string_view name, int value, int lowest, int highest) {
  if (value >= lowest && value <= highest) return;
  refuse_field(name, fmt::format("must be from {} to {}, not {}", lowest, highest, value));
}

}  // namespace

void Settings::read_config(const std::string& path,
                           const std::function<std::string(const std::string&)>& read) {
  json::object config = parse_object(read(path), path);
  const ConfigFolder folder{std::filesystem::path(path).parent_path(), read};
  try {
    for (const auto& [name, model] : object_at(config, "models")) {
      json::object options = model.is_object() ? model.get_object() : json::object{{"model", model}};
      if (!find(options, "model"))
        refuse_field(fmt::format("models.{}.model", std::string_view(name)), "is missing");
      const auto reference = get<std::string>(options, "model");
      options.erase("model");
      models.push_back({name, folder.reference(reference), to_text(folder.resolved(options))});
    }
    config.erase("models");
    for_each([&](const char* name, auto member, const char*) {
      const json::value* value = find(config, name);
      if (value && std::string_view(name) == "api_key" && !value->is_string() && !value->is_array()) {
        refuse_field(name, "must be a string or a list of them");  // And its value is not for the log.
      }
      if (value) convert(*value, name, this->*member);
      config.erase(name);
    });
    if (!api_key_file.empty()) api_key_file = folder.path / api_key_file;
    load.update(to_text(folder.resolved(config)));
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()));
  }
}

void Settings::add_model(const std::string& argument) {
  const size_t equals = is_on_disk(argument) ? argument.npos : argument.find('=');
  models.push_back(
      {argument.substr(0, equals), equals == argument.npos ? argument : argument.substr(equals + 1)});
}

void Settings::set_model_option(const std::string& argument) {
  const size_t equals = argument.find('=');
  const size_t dot = argument.rfind('.', equals);
  if (equals == argument.npos || dot == argument.npos) {
    throw Error(fmt::format("--set takes NAME.OPTION=VALUE, not \"{}\"", argument));
  }
  const auto model = std::ranges::find(models, argument.substr(0, dot), &ModelSpec::name);
  if (model == models.end()) throw Error(fmt::format("--set {}: no model has that name", argument));
  const std::string text = argument.substr(equals + 1);
  json::error_code error;
  const json::value value = json::parse(text, error);
  json::object options = parse_object(model->options.text, "the options");
  options[argument.substr(dot + 1, equals - dot - 1)] = error ? json::value(text) : value;
  model->options = to_text(options);
}

void Settings::add_keys(std::string_view lines, std::string_view source) {
  constexpr std::string_view kSpaces = " \t\r\n";
  const size_t before = api_key.size();
  for (size_t start = 0; (start = lines.find_first_not_of(kSpaces)) != lines.npos;) {
    const std::string_view line = lines.substr(start, lines.find_first_of("\r\n", start) - start);
    if (!line.starts_with('#')) api_key.emplace_back(line.substr(0, line.find_last_not_of(kSpaces) + 1));
    lines.remove_prefix(start + line.size());
  }
  if (api_key.size() == before) throw Error(fmt::format("{} holds no API key", source));
}

void Settings::check() const {
  load.check();
  check_range("port", port, 0, 65535);
  check_range("max_requests", max_requests, 1, INT_MAX);
  check_range("max_connections", max_connections, 1, INT_MAX);
  check_range("max_body", max_body, 1, INT_MAX);
  check_range("client_timeout", client_timeout, 1, INT_MAX);
  check_range("drain_timeout", drain_timeout, 0, INT_MAX);
  if (models.empty() && !manage_models) throw Error("name a model to serve, or pass --manage-models");
  if (models.size() > 1 && !(load.revision.empty() && load.tokenizer.empty())) {
    throw Error("revision and tokenizer belong to one model: give them with --set, or in its config");
  }
  if (!default_model.empty() && std::ranges::count(models, default_model, &ModelSpec::name) == 0) {
    throw Error(fmt::format("default_model is \"{}\", but no model has that name", default_model));
  }
  for (const std::string& key : api_key) {
    if (key.empty() || !std::ranges::all_of(key, [](char letter) { return letter > ' ' && letter <= '~'; })) {
      throw Error("an API key must be printable ASCII with no spaces, and not empty");
    }
  }
  for (const std::string& origin : allow_origin) {
    const size_t scheme = origin.find("://");
    if (origin != "*" && (scheme == origin.npos || origin.find_first_of("/*", scheme + 3) != origin.npos)) {
      refuse_field("allow_origin", fmt::format("must be * or like https://example.com, not \"{}\"", origin));
    }
  }
}

}  // namespace rushlight::server
