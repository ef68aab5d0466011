#pragma once

#include <array>

#include "http/exchange.h"
#include "settings.h"

namespace rushlight::server {

// Who may use the server, and from where.
class Access {
 public:
  // Fails if the settings would open the server to a network by accident.
  Access(const Settings& settings, bool on_loopback);

  bool needs_key() const { return !keys_.empty(); }
  // Refuses an unlisted Host or a foreign Origin, and grants CORS to a listed one.
  void check_source(Exchange& exchange) const;
  // Which of the keys the request carries; 0 if none is needed.
  size_t authenticate(const Exchange& exchange) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  std::vector<Digest> keys_;
  std::vector<std::string> origins_;
  std::vector<std::string> hosts_;
  bool checks_host_;
};

}  // namespace rushlight::server
