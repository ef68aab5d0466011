#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "rushlight/error.h"

namespace rushlight::python {

// Lets the engine's thread wake an event loop without the GIL. The loop watches the descriptor, and the
// tickets say which of its waits are over.
class Doorbell {
 public:
  Doorbell() {
    if (pipe(ends_) != 0) throw Error(std::string("cannot join the event loop: ") + std::strerror(errno));
    for (const int end : ends_) {
      fcntl(end, F_SETFD, FD_CLOEXEC);
      fcntl(end, F_SETFL, O_NONBLOCK);
    }
  }
  Doorbell(const Doorbell&) = delete;
  Doorbell& operator=(const Doorbell&) = delete;
  ~Doorbell() {
    for (const int end : ends_) close(end);
  }

  int descriptor() const { return ends_[0]; }

  void ring(std::uint64_t ticket) {
    const std::lock_guard lock(mutex_);
    tickets_.push_back(ticket);
    if (tickets_.size() == 1) std::ignore = write(ends_[1], "!", 1);
  }

  std::vector<std::uint64_t> answer() {
    const std::lock_guard lock(mutex_);
    char byte = 0;
    std::ignore = read(ends_[0], &byte, 1);
    return std::exchange(tickets_, {});
  }

 private:
  int ends_[2] = {};  // A pipe, which holds one byte while there are tickets.
  std::mutex mutex_;
  std::vector<std::uint64_t> tickets_;
};

}  // namespace rushlight::python
