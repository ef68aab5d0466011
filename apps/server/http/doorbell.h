#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>

namespace rushlight::server {

// A flag that any thread may raise, and that can be waited for together with a socket.
class Doorbell {
 public:
  Doorbell() {
    if (pipe(ends_) != 0) throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
    for (const int end : ends_) fcntl(end, F_SETFL, O_NONBLOCK);
  }
  Doorbell(const Doorbell&) = delete;
  Doorbell& operator=(const Doorbell&) = delete;
  ~Doorbell() {
    for (const int end : ends_) close(end);
  }

  void ring() {
    if (!rung_.exchange(true)) [[maybe_unused]]
      const auto written = write(ends_[1], "!", 1);
  }

  // Look for news after this, since a ring that it overlaps may be lost.
  void clear() {
    if (char byte = 0; rung_ && read(ends_[0], &byte, 1) == 1) rung_ = false;
  }

  bool rung() const { return rung_; }
  int descriptor() const { return ends_[0]; }

 private:
  int ends_[2] = {};
  std::atomic<bool> rung_ = false;
};

}  // namespace rushlight::server
