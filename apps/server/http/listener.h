#pragma once

#include <memory>
#include <string>

#include "http/exchange.h"

namespace rushlight::server {

// Accepts connections and gives each a thread, so that a handler simply waits for what it needs.
class Listener {
 public:
  // Takes the address, but accepts nothing yet. Port 0 is any free one.
  Listener(const std::string& host, int port);
  ~Listener();

  // Such as "http://127.0.0.1:8080".
  std::string url() const;
  bool is_loopback() const;

  // From here on, connections queue up and SIGTERM and SIGINT are caught.
  void listen();
  // Serves until one of those signals. Requests in progress then have `drain_timeout`, or until a second
  // signal, to end.
  void run(Site& site, int max_connections, Clock::duration drain_timeout, const Handler& handler);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Whether a name or an address, as a URL writes it, can only mean this machine.
bool names_loopback(std::string_view host);

}  // namespace rushlight::server
