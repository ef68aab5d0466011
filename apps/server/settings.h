#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "rushlight/options.h"

namespace rushlight::server {

struct ModelSpec {
  std::string name;
  std::string reference;
  Json options{"{}"};  // Load options, its defaults for requests, and perhaps its "kind".
};

struct Settings {
  std::vector<ModelSpec> models;
  LoadOptions load;  // Under each model's own options. Its `memory` is the budget for them all.

  std::string host = "127.0.0.1";
  int port = 8080;
  std::vector<std::string> api_key;
  std::string api_key_file;
  bool no_auth = false;
  std::vector<std::string> allow_origin;
  std::vector<std::string> allow_host;
  bool manage_models = false;
  std::string default_model;
  int max_requests = 256;
  int max_connections = 1024;
  int max_body = 16 << 20;
  int client_timeout = 30;
  int drain_timeout = 30;
  bool quiet = false;

  // Calls `visit(name, member, description)` for each setting, which is both a flag and a config file's key.
  template <class Visit>
  static void for_each(const Visit& visit) {
    using Self = Settings;
    visit("host", &Self::host, "The address to listen on (127.0.0.1)");
    visit("port", &Self::port, "0 takes any free one (8080)");
    visit("api_key", &Self::api_key, "A key that clients must send; also RUSHLIGHT_API_KEY");
    visit("api_key_file", &Self::api_key_file, "A file of keys, one a line");
    visit("no_auth", &Self::no_auth, "Serve another address than loopback with no key");
    visit("allow_origin", &Self::allow_origin, "A web origin whose pages may call the server, or *");
    visit("allow_host", &Self::allow_host, "A name that clients may reach the server by");
    visit("manage_models", &Self::manage_models, "Let clients load any model, and unload them");
    visit("default_model", &Self::default_model, "The model for requests that name an unknown one");
    visit("max_requests", &Self::max_requests, "The most that may be queued or running (256)");
    visit("max_connections", &Self::max_connections, "The most that may be open (1024)");
    visit("max_body", &Self::max_body, "In bytes (16777216)");
    visit("client_timeout", &Self::client_timeout, "Seconds that a client may stall (30)");
    visit("drain_timeout", &Self::drain_timeout, "Seconds that requests have to finish after SIGTERM (30)");
    visit("quiet", &Self::quiet, "Log no line for each request");
  }

  // Takes what a config file says. `read` gives the text of a file, and paths are relative to this one.
  void read_config(const std::string& path, const std::function<std::string(const std::string&)>& read);
  // From "REFERENCE" or "NAME=REFERENCE".
  void add_model(const std::string& argument);
  // From "NAME.OPTION=VALUE", where the value is JSON or else text.
  void set_model_option(const std::string& argument);
  // Adds a key for each line that is not blank or a # comment. There must be one.
  void add_keys(std::string_view lines, std::string_view source);
  // Fails, naming the setting, if one is wrong.
  void check() const;
};

// Takes one line, from any thread.
using Log = std::function<void(std::string_view)>;

// Loads the models and serves them until SIGTERM or SIGINT.
void serve(const Settings& settings, const Log& log);

}  // namespace rushlight::server
