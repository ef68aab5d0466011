#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <utility>
#include <vector>

#include "rushlight/error.h"

namespace rushlight::python {

// Lets the engine's thread wake an event loop without the GIL. The loop watches the descriptor, and the
// tickets say which of its waits are over.
class Doorbell {
 public:
  Doorbell() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (descriptor_ < 0) throw Error(std::string("cannot join the event loop: ") + std::strerror(errno));
  }
  Doorbell(const Doorbell&) = delete;
  Doorbell& operator=(const Doorbell&) = delete;
  ~Doorbell() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  void ring(std::uint64_t ticket) {
    const std::lock_guard lock(mutex_);
    tickets_.push_back(ticket);
    eventfd_write(descriptor_, 1);
  }

  std::vector<std::uint64_t> answer() {
    const std::lock_guard lock(mutex_);
    eventfd_t rings = 0;
    eventfd_read(descriptor_, &rings);
    return std::exchange(tickets_, {});
  }

 private:
  int descriptor_;
  std::mutex mutex_;
  std::vector<std::uint64_t> tickets_;
};

}  // namespace rushlight::python
