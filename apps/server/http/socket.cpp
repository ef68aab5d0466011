#include "http/socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>

#include "http/errors.h"

namespace rushlight::server {
namespace {

using namespace std::chrono_literals;

// Longer than the common clients and proxies keep a connection, so that it is they who close it.
constexpr auto kIdleTimeout = 120s;
constexpr auto kLinger = 5s;
constexpr int kSlowestBytesPerSecond = 4096;
constexpr size_t kReadBytes = size_t{64} << 10;

#ifdef __linux__
constexpr short kPeerClosed = POLLRDHUP;
#else
constexpr short kPeerClosed = POLLHUP;
#endif

bool would_block() { return errno == EAGAIN || errno == EINTR; }

[[noreturn]] void give_up() { throw HttpError(503, "the server is shutting down", "shutting_down"); }

}  // namespace

Socket::Socket(int descriptor, const Site& site) : descriptor_(descriptor), site_(site) {
  const auto set = [&](int level, int name, int value) {
    setsockopt(descriptor, level, name, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  // A machine that vanishes says no goodbye. Probes find that out within a minute.
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
#ifdef __linux__
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000);
#endif
}

Socket::Woken Socket::wait(short events, const Doorbell* bell, Clock::time_point deadline) const {
  pollfd watched[] = {
      {descriptor_, events}, {bell ? bell->descriptor() : -1, POLLIN}, {site_.stopping.descriptor(), POLLIN}};
  int ready = 0;
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    ready = poll(watched, std::size(watched), static_cast<int>(std::clamp<std::int64_t>(left, 0, INT_MAX)));
  } while (ready < 0 && errno == EINTR);
  if (watched[2].revents) return Woken::kStopping;
  if (watched[0].revents) return Woken::kSocket;
  return watched[1].revents ? Woken::kBell : Woken::kDeadline;
}

bool Socket::await(const Doorbell* bell, Clock::time_point deadline) const {
  const Woken woken = wait(kPeerClosed, bell, deadline);
  if (woken == Woken::kSocket) throw ClientGone();
  if (woken == Woken::kStopping) give_up();
  return woken == Woken::kBell;
}

bool Socket::await_request() {
  return wait(POLLIN, &site_.draining, Clock::now() + kIdleTimeout) == Woken::kSocket;
}

void Socket::begin_transfer() { deadline_ = Clock::now() + site_.client_timeout; }

void Socket::credit(size_t bytes) {
  const Clock::duration bought = Clock::duration(1s) / kSlowestBytesPerSecond * static_cast<int>(bytes);
  deadline_ = std::min(deadline_ + bought, Clock::now() + site_.client_timeout);
}

void Socket::read(std::string& buffer) {
  char bytes[kReadBytes];
  ssize_t count = 0;
  while ((count = recv(descriptor_, bytes, sizeof bytes, MSG_DONTWAIT)) <= 0) {
    if (count == 0 || !would_block()) throw ClientGone();
    const Woken woken = wait(POLLIN, nullptr, deadline_);
    if (woken == Woken::kStopping) give_up();
    if (woken == Woken::kDeadline) throw HttpError(408, "the request came too slowly");
  }
  buffer.append(bytes, count);
  credit(count);
}

void Socket::write(std::string_view bytes) {
  begin_transfer();
  while (!bytes.empty()) {
    const ssize_t count = send(descriptor_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(count);
      credit(count);
    } else if (!would_block() || wait(POLLOUT, nullptr, deadline_) != Woken::kSocket) {
      throw ClientGone();
    }
  }
}

void Socket::linger() {
  shutdown(descriptor_, SHUT_WR);
  const auto deadline = Clock::now() + kLinger;
  char bytes[kReadBytes];
  while (Clock::now() < deadline && wait(POLLIN, nullptr, deadline) == Woken::kSocket) {
    if (recv(descriptor_, bytes, sizeof bytes, MSG_DONTWAIT) <= 0) return;
  }
}

}  // namespace rushlight::server
