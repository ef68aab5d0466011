#include "http/exchange.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/json/serialize.hpp>

#include "http/errors.h"

namespace rushlight::server {
namespace {

namespace http = boost::beast::http;
using boost::beast::iequals;

constexpr size_t kMaxHead = size_t{32} << 10;

std::string status_line(int status) {
  return fmt::format("HTTP/1.1 {} {}\r\n", status,
                     std::string_view(http::obsolete_reason(http::int_to_status(status))));
}

// For what fails before a handler sees it.
std::string last_response(const HttpError& error) {
  const std::string body = json::serialize(error.openai_shape());
  return fmt::format(
      "{}{}Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
      status_line(error.status), error.status == 503 ? "Retry-After: 1\r\n" : "", body.size(), body);
}

class BeastExchange final : public Exchange {
 public:
  // Reads the request's head. `input` holds what has been received and not yet parsed.
  BeastExchange(Socket& socket, std::string& input, const Site& site)
      : socket_(socket), input_(input), site_(site) {
    parser_.header_limit(kMaxHead);
    parser_.body_limit(UINT64_MAX);
    socket_.begin_transfer();
    while (!parser_.is_header_done()) parse_some();
    if (!header("Transfer-Encoding").empty() && !iequals(header("Transfer-Encoding"), "chunked")) {
      throw HttpError(400, "Transfer-Encoding must be chunked, or absent");
    }
  }

  std::string_view method() const override {
    return is_head() ? "GET" : std::string_view(parser_.get().method_string());
  }

  std::string_view path() const override {
    const std::string_view target = parser_.get().target();
    return target.substr(0, target.find('?'));
  }

  std::string_view header(std::string_view name) const override { return parser_.get()[name]; }

  std::string read_body() override {
    if (!header("Content-Encoding").empty() && !iequals(header("Content-Encoding"), "identity")) {
      throw HttpError(415, "the body must be sent with no Content-Encoding");
    }
    if (parser_.content_length().value_or(0) > site_.max_body) refuse_size();
    if (iequals(header("Expect"), "100-continue") && is_http11()) socket_.write(status_line(100) + "\r\n");
    parser_.body_limit(site_.max_body);
    parser_.eager(true);
    while (!parser_.is_done()) parse_some();
    return std::move(parser_.get().body());
  }

  void add_header(std::string_view name, std::string_view value) override {
    headers_ += fmt::format("{}: {}\r\n", name, value);
  }

  void respond(int status, std::string_view type, std::string_view body) override {
    if (status != 204) {
      add_header("Content-Type", type);
      add_header("Content-Length", std::to_string(body.size()));
    }
    socket_.write(head(status).append(is_head() ? "" : body));
  }

  void stream(std::string_view events) override {
    std::string bytes;
    if (!std::exchange(streams_, true)) {
      add_header("Content-Type", "text/event-stream; charset=utf-8");
      add_header("X-Accel-Buffering", "no");
      if (is_http11()) add_header("Transfer-Encoding", "chunked");
      bytes = head(200);
    }
    if (is_http11() && !events.empty()) {
      bytes += fmt::format("{:x}\r\n{}\r\n", events.size(), events);
    } else {
      bytes += events;
    }
    socket_.write(bytes);
  }

  int status() const override { return status_; }

  bool await(const Doorbell* bell, Clock::duration timeout) const override {
    return socket_.await(bell, Clock::now() + timeout);
  }

  // Returns whether another request may follow.
  bool finish() {
    if (streams_ && is_http11()) socket_.write("0\r\n\r\n");
    if (!parser_.is_done()) socket_.linger();
    return keeps_alive_;
  }

 private:
  bool is_head() const { return parser_.get().method() == http::verb::head; }
  bool is_http11() const { return parser_.get().version() >= 11; }

  [[noreturn]] void refuse_size() const {
    throw HttpError(413, fmt::format("the body is past the limit of {} bytes", site_.max_body));
  }

  void parse_some() {
    if (input_.empty()) socket_.read(input_);
    boost::beast::error_code error;
    input_.erase(0, parser_.put(boost::asio::buffer(input_), error));
    // Beast sets no limit on a chunk's own header, or on trailers.
    if (error == http::error::header_limit || (error == http::error::need_more && input_.size() > kMaxHead)) {
      throw HttpError(431, fmt::format("the headers are past the limit of {} bytes", kMaxHead));
    }
    if (error == http::error::body_limit) refuse_size();
    if (error == http::error::need_more) return socket_.read(input_);
    if (error) throw HttpError(400, fmt::format("the request is not valid HTTP: {}", error.message()));
  }

  std::string head(int status) {
    status_ = status;
    keeps_alive_ = parser_.is_done() && parser_.keep_alive() && is_http11() && !site_.draining.rung();
    if (!keeps_alive_) add_header("Connection", "close");
    return status_line(status).append(headers_).append("\r\n");
  }

  Socket& socket_;
  std::string& input_;
  const Site& site_;
  http::request_parser<http::string_body> parser_;

  std::string headers_ = "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n";
  int status_ = 0;
  bool streams_ = false;
  bool keeps_alive_ = false;
};

void serve_requests(Socket& socket, const Site& site, const Handler& handler) {
  try {
    for (std::string input; !input.empty() || socket.await_request();) {
      BeastExchange exchange(socket, input, site);
      handler(exchange);
      if (!exchange.finish()) return;
    }
  } catch (const HttpError& error) {
    socket.write(last_response(error));
    socket.linger();
  }
}

}  // namespace

void serve_connection(int descriptor, const Site& site, const Handler& handler) noexcept {
  Socket socket(descriptor, site);
  try {
    serve_requests(socket, site, handler);
  } catch (...) {
    return;  // The client has gone, or there is no memory even for an error.
  }
}

void refuse_connection(int descriptor, const std::string& reason) {
  const std::string response = last_response({503, reason, "too_many_connections"});
  send(descriptor, response.data(), response.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  shutdown(descriptor, SHUT_WR);
  close(descriptor);
}

}  // namespace rushlight::server
