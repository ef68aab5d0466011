#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "http/socket.h"

namespace rushlight::server {

// One request and its response. Any call may throw ClientGone, or the HttpError to answer with.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // HEAD is shown as GET, and its body is dropped.
  virtual std::string_view method() const = 0;
  // As it was sent, without the query.
  virtual std::string_view path() const = 0;
  // Empty if it is absent.
  virtual std::string_view header(std::string_view name) const = 0;
  // None of the body is asked for or held until this is called.
  virtual std::string read_body() = 0;

  virtual void add_header(std::string_view name, std::string_view value) = 0;
  virtual void respond(int status, std::string_view type, std::string_view body) = 0;
  // A piece of a 200 of server-sent events, which ends when the handler returns.
  virtual void stream(std::string_view events) = 0;
  // 0 until something has been sent.
  virtual int status() const = 0;

  // Whether `bell` rings within `timeout`.
  virtual bool await(const Doorbell* bell, Clock::duration timeout) const = 0;
  // Throws if the work should stop.
  void check() const { await(nullptr, {}); }
};

using Handler = std::function<void(Exchange&)>;

// Answers a connection's requests one after another, and closes it.
void serve_connection(int descriptor, const Site& site, const Handler& handler) noexcept;
// Answers 503 without waiting, and closes it.
void refuse_connection(int descriptor, const std::string& reason);

}  // namespace rushlight::server
