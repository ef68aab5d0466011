#include "http/listener.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <thread>

#include "rushlight/error.h"

namespace rushlight::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// The usual soft limit of 1,024 is for the sake of select(), which nothing here calls.
void raise_file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

// Only the thread that calls `run` touches this.
struct Listener::State {
  void accept() {
    acceptor.async_accept([this](error_code error, tcp::socket socket) {
      if (!acceptor.is_open()) return;
      if (error) {  // Out of descriptors, which connections will give back.
        timer.expires_after(std::chrono::milliseconds(100));
        return timer.async_wait([this](error_code cancelled) {
          if (!cancelled) accept();
        });
      }
      start(socket.release());
      accept();
    });
  }

  void start(int descriptor) {
    if (std::ssize(threads) >= max_connections) {
      return refuse_connection(descriptor,
                               fmt::format("the server has all its {} connections open", threads.size()));
    }
    const auto thread = threads.emplace(threads.end());
    try {
      *thread = std::thread([this, descriptor, thread] {
        serve(descriptor);
        asio::post(context, [this, thread] {
          thread->join();
          threads.erase(thread);
        });
      });
    } catch (const std::system_error&) {
      threads.erase(thread);
      refuse_connection(descriptor, "the server cannot start another thread");
    }
  }

  asio::io_context context;
  tcp::acceptor acceptor{context};
  asio::signal_set signals{context};
  asio::steady_timer timer{context};
  std::list<std::thread> threads;
  int max_connections = 0;
  std::function<void(int descriptor)> serve;
};

Listener::Listener(const std::string& host, int port) : state_(std::make_unique<State>()) {
  try {
    const auto found =
        tcp::resolver(state_->context).resolve(host, std::to_string(port), tcp::resolver::passive);
    // A name such as localhost has an address of each version, and every client tries the older.
    const auto older = std::find_if(found.begin(), found.end(),
                                    [](const auto& entry) { return entry.endpoint().address().is_v4(); });
    const tcp::endpoint endpoint = (older == found.end() ? found.begin() : older)->endpoint();
    state_->acceptor.open(endpoint.protocol());
    state_->acceptor.set_option(tcp::acceptor::reuse_address(true));
    state_->acceptor.bind(endpoint);
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("cannot listen on {} port {}: {}", host, port, error.code().message()));
  }
}

Listener::~Listener() = default;

std::string Listener::url() const {
  const tcp::endpoint endpoint = state_->acceptor.local_endpoint();
  const std::string address = endpoint.address().to_string();
  return fmt::format("http://{}:{}", endpoint.address().is_v6() ? "[" + address + "]" : address,
                     endpoint.port());
}

bool Listener::is_loopback() const { return state_->acceptor.local_endpoint().address().is_loopback(); }

void Listener::listen() {
  raise_file_limit();
  state_->signals.add(SIGTERM);
  state_->signals.add(SIGINT);
  error_code error;
  if (state_->acceptor.listen(tcp::acceptor::max_listen_connections, error)) {
    throw Error(fmt::format("cannot listen on {}: {}", url(), error.message()));
  }
}

void Listener::run(Site& site, int max_connections, Clock::duration drain_timeout, const Handler& handler) {
  State& state = *state_;
  state.max_connections = max_connections;
  state.serve = [&](int descriptor) { serve_connection(descriptor, site, handler); };
  state.accept();
  state.signals.async_wait([&](error_code, int) {
    site.draining.ring();
    state.acceptor.close();
    state.timer.expires_after(drain_timeout);
    state.timer.async_wait([&](error_code) { site.stopping.ring(); });
    state.signals.async_wait([&](error_code, int) { site.stopping.ring(); });
  });
  const auto work = asio::make_work_guard(state.context);
  while (state.acceptor.is_open() || !state.threads.empty()) state.context.run_one();
}

bool names_loopback(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  error_code error;
  const asio::ip::address address = asio::ip::make_address(host, error);
  return error ? host == "localhost" : address.is_loopback();
}

}  // namespace rushlight::server
