#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "http/doorbell.h"

namespace rushlight::server {

using Clock = std::chrono::steady_clock;

// What all connections share.
struct Site {
  Clock::duration client_timeout;
  size_t max_body;
  Doorbell draining;  // No further request is read.
  Doorbell stopping;  // Those in progress are given up.
};

// An accepted connection, on which no wait is endless.
//
// A transfer, which is a request or one write, has the client timeout to begin with. Its bytes buy back time,
// so a client is dropped if it stalls for that long, or trickles.
class Socket {
 public:
  Socket(int descriptor, const Site& site);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(descriptor_); }

  // Whether a request begins before the connection has idled too long, or the server drains.
  bool await_request();
  void begin_transfer();
  // Appends at least a byte. A client that is too slow gets a 408.
  void read(std::string& buffer);
  void write(std::string_view bytes);
  // Discards input for a while. Closing with some unread would reset the connection, and lose the answer.
  void linger();

  // Whether `bell` rings by `deadline`. Throws as soon as the client leaves or the server stops.
  bool await(const Doorbell* bell, Clock::time_point deadline) const;

 private:
  enum class Woken { kSocket, kBell, kStopping, kDeadline };

  Woken wait(short events, const Doorbell* bell, Clock::time_point deadline) const;
  void credit(size_t bytes);

  int descriptor_;
  const Site& site_;
  Clock::time_point deadline_;
};

}  // namespace rushlight::server
