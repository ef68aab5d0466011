#include "access.h"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>

#include "http/errors.h"
#include "http/listener.h"

namespace rushlight::server {
namespace {

std::string lower(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lowered;
}

std::string name_of(std::string_view host) {
  return lower(host.ends_with(']') ? host : host.substr(0, host.rfind(':')));
}

// Digests have one length, so comparing them tells nothing of a key's.
auto digest_of(std::string_view key) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), digest.data());
  return digest;
}

std::string_view bearer_token(std::string_view authorization) {
  constexpr std::string_view kScheme = "bearer ";
  if (lower(authorization.substr(0, kScheme.size())) != kScheme) return {};
  return authorization.substr(authorization.rfind(' ') + 1);
}

}  // namespace

Access::Access(const Settings& settings, bool on_loopback)
    : hosts_{name_of(settings.host)}, checks_host_(on_loopback || !settings.allow_host.empty()) {
  if (!on_loopback && settings.api_key.empty() && !settings.no_auth) {
    throw Error(fmt::format(
        "other machines can reach {}, so it needs --api-key, --api-key-file or RUSHLIGHT_API_KEY; "
        "--no-auth serves it to anyone",
        settings.host));
  }
  std::ranges::transform(settings.api_key, std::back_inserter(keys_), digest_of);
  std::ranges::transform(settings.allow_origin, std::back_inserter(origins_), lower);
  std::ranges::transform(settings.allow_host, std::back_inserter(hosts_), name_of);
}

void Access::check_source(Exchange& exchange) const {
  // A page whose own name was made to resolve to this machine passes for same-origin, but not for this.
  const std::string host = lower(exchange.header("Host"));
  const std::string name = name_of(host);
  if (checks_host_ && !host.empty() && !names_loopback(name) && std::ranges::count(hosts_, name) == 0) {
    throw HttpError(403, fmt::format("the host \"{}\" is not listed with --allow-host", name),
                    "host_not_allowed");
  }
  const std::string origin = lower(exchange.header("Origin"));
  if (origin.empty() || origin == "http://" + host || origin == "https://" + host) return;
  if (std::ranges::count(origins_, origin) == 0 && std::ranges::count(origins_, "*") == 0) {
    throw HttpError(403, fmt::format("the origin \"{}\" is not listed with --allow-origin", origin),
                    "origin_not_allowed");
  }
  exchange.add_header("Access-Control-Allow-Origin", exchange.header("Origin"));
  exchange.add_header("Access-Control-Expose-Headers", "Retry-After");
  exchange.add_header("Vary", "Origin");
  if (exchange.method() != "OPTIONS") return;
  // The official clients send many headers of their own.
  const std::string_view asked = exchange.header("Access-Control-Request-Headers");
  exchange.add_header("Access-Control-Allow-Headers",
                      fmt::format("Authorization, Content-Type{}{}", asked.empty() ? "" : ", ", asked));
  exchange.add_header("Access-Control-Allow-Methods", "GET, POST, DELETE");
  exchange.add_header("Access-Control-Max-Age", "600");
}

size_t Access::authenticate(const Exchange& exchange) const {
  if (!needs_key()) return 0;
  size_t found = 0;
  for (const std::string_view given :
       {exchange.header("X-Api-Key"), bearer_token(exchange.header("Authorization"))}) {
    const Digest digest = digest_of(given);
    for (size_t index = 0; index < keys_.size(); ++index) {
      if (CRYPTO_memcmp(digest.data(), keys_[index].data(), digest.size()) == 0) found = index + 1;
    }
  }
  if (found > 0) return found;
  throw HttpError(401, "send a valid API key as \"Authorization: Bearer KEY\" or \"X-Api-Key: KEY\"",
                  "invalid_api_key");
}

}  // namespace rushlight::server
