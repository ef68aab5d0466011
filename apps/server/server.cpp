#include <fmt/core.h>

#include <csignal>

#include "call.h"
#include "http/listener.h"
#include "routes.h"
#include "schema.h"

namespace rushlight::server {
namespace {

constexpr int kClientLeft = 499;  // As nginx logs it.

void run(Call& call, const Route& route) {
  if (route.needs_key) call.key = call.service.access.authenticate(call.exchange);
  if (route.schema) {
    call.places.hold(1);  // First, so that the queue bounds the bodies in memory too.
    json::value body = parse_object(call.exchange.read_body(), "the body");
    check_schema(body, *route.schema);
    call.body = std::move(body.get_object());
  }
  route.run(call);
}

void report(Call& call, const HttpError& error) {
  if (call.exchange.status() != 0) return;  // A stream has told of it in its own way.
  if (error.status == 401) call.exchange.add_header("WWW-Authenticate", "Bearer");
  if (error.status == 429 || error.status == 503) call.exchange.add_header("Retry-After", "1");
  const bool anthropic = call.exchange.path().starts_with("/v1/messages");
  call.respond(anthropic ? error.anthropic_shape() : error.openai_shape(), error.status);
}

void handle(Service& service, Exchange& exchange, const Log& log) {
  const auto start = Clock::now();
  Call call{service, exchange};
  const Route* route = nullptr;
  std::string note;
  int status = 0;
  try {
    try {
      service.access.check_source(exchange);
      if (exchange.method() == "OPTIONS") return answer_options(exchange);
      route = &find_route(exchange, call.id);
      run(call, *route);
      status = exchange.status();
    } catch (const std::exception&) {
      const HttpError error = HttpError::current();
      status = error.status;
      note = status < 500 ? error.code : error.what();  // A refusal may quote the request.
      report(call, error);
    }
  } catch (const ClientGone&) {
    status = kClientLeft;
  }

  // Nothing that the client wrote is logged, not even its path.
  const std::string_view path = route ? route->path : std::string_view("other");
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  service.metrics.count_request(path, status, seconds);
  if (status >= 500 || (!service.settings.quiet && (status != 200 || route->method != "GET"))) {
    if (call.lease) {
      note =
          fmt::format("model={} in={} out={} {}", call.served().name, call.tokens_in, call.tokens_out, note);
    }
    const std::string line =
        fmt::format("{} {} {} {:.3f}s {}", route ? route->method : "-", path, status, seconds, note);
    log(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  if (status == kClientLeft) throw ClientGone();
}

}  // namespace

void serve(const Settings& settings, const Log& log) {
  settings.check();
  std::signal(SIGPIPE, SIG_IGN);  // The log's reader may go.
  Listener listener(settings.host, settings.port);
  Service service{settings, Access(settings, listener.is_loopback()), Catalog(settings, log),
                  Queue(settings.max_requests)};
  Site site{std::chrono::seconds(settings.client_timeout), static_cast<size_t>(settings.max_body)};
  listener.listen();
  log("listening on " + listener.url());
  listener.run(site, settings.max_connections, std::chrono::seconds(settings.drain_timeout),
               [&](Exchange& exchange) { handle(service, exchange, log); });
  log("stopped");
}

}  // namespace rushlight::server
