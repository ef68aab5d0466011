#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "hub/settings.h"
#include "rushlight/error.h"

namespace rushlight::hub {

// A failure of the network or of a server, as opposed to the disk or the caller's callback.
class RemoteError : public Error {
 public:
  using Error::Error;
};

// One that may not happen again.
class TransientError : public RemoteError {
 public:
  using RemoteError::RemoteError;
};

// Called often during slow work. It may throw, to stop the work.
using Heartbeat = std::function<void()>;
constexpr std::chrono::milliseconds kHeartbeatPeriod{100};

struct Response {
  long status = 0;
  bool from_hub = true;  // False after a redirect to another server.
  std::string content_range;
  std::string error_code;
  std::string error_message;
  std::string next_page;  // A URL, or empty.

  bool succeeded() const { return status == 200 || status == 206; }
};

struct Request {
  std::string url;
  std::uint64_t first_byte = 0;
  std::optional<std::uint64_t> last_byte;
  Seconds timeout;                                 // How long the server may stay silent.
  std::function<void(const Response&)> on_start;   // Optional. Called once, before a successful reply's body.
  std::function<void(std::string_view)> on_bytes;  // The body of a successful reply, piece by piece.
  Heartbeat heartbeat;
};

// GET requests over connections that stay open. The token goes only to the endpoint's scheme, host and port.
class Http {
 public:
  explicit Http(NetworkSettings settings);
  ~Http();

  const NetworkSettings& settings() const { return settings_; }

  // Follows redirects and returns the last reply, whatever its status.
  Response get(const Request& request);

 private:
  class Transfer;
  struct Connections;

  NetworkSettings settings_;
  std::unique_ptr<Connections> connections_;
};

}  // namespace rushlight::hub
