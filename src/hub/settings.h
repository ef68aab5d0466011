#pragma once

#include <chrono>
#include <filesystem>
#include <string>

// What the environment says, by the names and the rules of huggingface_hub. It is read afresh at each call.
namespace rushlight::hub {

using Seconds = std::chrono::duration<double>;

std::filesystem::path cache_folder();
bool is_offline();

struct NetworkSettings {
  std::string endpoint;  // No trailing slash.
  std::string token;     // Empty: anonymous.
  std::string ca_file;   // Empty: the system's.
  std::string ca_folder;
  Seconds listing_timeout;  // How long a server may stay silent.
  Seconds download_timeout;
};

NetworkSettings network_settings();

}  // namespace rushlight::hub
