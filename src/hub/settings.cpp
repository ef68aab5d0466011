#include "hub/settings.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "base/error.h"
#include "base/mapped_file.h"
#include "hub/names.h"

namespace rushlight::hub {
namespace {

namespace fs = std::filesystem;

// The value of the first of `names` that is set and not empty.
std::string variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value && *value) return value;
  }
  return {};
}

bool flag(std::initializer_list<const char*> names) {
  const std::string value = upper_case(variable(names));
  return value == "1" || value == "ON" || value == "YES" || value == "TRUE";
}

Seconds timeout(const char* name) {
  constexpr Seconds kDefault{10};
  const std::string text = variable({name});
  unsigned long seconds = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), seconds).ptr != text.data() + text.size()) {
    fail("{} must be a whole number of seconds, not '{}'", name, text);
  }
  return seconds > 0 ? Seconds(seconds) : kDefault;
}

std::string user_home() {
  if (std::string home = variable({"HOME"}); !home.empty()) return home;
  std::array<char, 4096> strings{};
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(getuid(), &entry, strings.data(), strings.size(), &found);
  if (!found) fail("this user has no home folder; set HF_HOME to a folder for downloaded models");
  return found->pw_dir;
}

// Fills in `~`, `$NAME` and `${NAME}`, which arrive as written from .env files and container definitions.
fs::path expand(std::string path) {
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, user_home());
  for (size_t start = path.find('$'); start != std::string::npos; start = path.find('$', start)) {
    const size_t brace = path[start + 1] == '{' ? 1 : 0;
    const size_t first = start + 1 + brace;
    size_t end = first;
    while (is_word_character(path[end])) ++end;
    const char* value = std::getenv(path.substr(first, end - first).c_str());
    if (value && (!brace || path[end] == '}')) {
      path.replace(start, end + brace - start, value);
      start += std::string_view(value).size();
    } else {
      start = end;
    }
  }
  return fs::absolute(path);
}

fs::path hugging_face_home() {
  if (const std::string home = variable({"HF_HOME"}); !home.empty()) return expand(home);
  const std::string caches = variable({"XDG_CACHE_HOME"});
  return expand(caches.empty() ? "~/.cache" : caches) / "huggingface";
}

std::string token() {
  if (flag({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return {};
  std::string source = "HF_TOKEN";
  std::string token = trimmed(variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}));
  if (token.empty()) {
    const std::string path = variable({"HF_TOKEN_PATH"});
    source = path.empty() ? hugging_face_home() / "token" : expand(path);
    // A home shared between users may hold someone else's token.
    if (access(source.c_str(), R_OK) == 0) token = trimmed(read_text_file(source));
  }
  if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    fail("{} must hold one access token, but has spaces, line breaks or other characters in it", source);
  }
  return token;
}

}  // namespace

fs::path cache_folder() {
  const std::string folder = variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"});
  return folder.empty() ? hugging_face_home() / "hub" : expand(folder);
}

bool is_offline() { return flag({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}); }

NetworkSettings network_settings() {
  std::string endpoint = variable({"HF_ENDPOINT"});
  while (endpoint.ends_with('/')) endpoint.pop_back();
  if (endpoint.empty()) endpoint = "https://huggingface.co";
  if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://")) {
    fail("HF_ENDPOINT must start with https:// or http://");
  }
  return {.endpoint = endpoint,
          .token = token(),
          .ca_file = variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}),
          .ca_folder = variable({"SSL_CERT_DIR"}),
          .listing_timeout = timeout("HF_HUB_ETAG_TIMEOUT"),
          .download_timeout = timeout("HF_HUB_DOWNLOAD_TIMEOUT")};
}

}  // namespace rushlight::hub
