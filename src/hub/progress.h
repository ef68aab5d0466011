#pragma once

#include <chrono>

#include "hub/http.h"
#include "rushlight/hub.h"

namespace rushlight::hub {

// Passes one file's progress to the caller, at most once per heartbeat.
class ProgressMeter {
 public:
  explicit ProgressMeter(const ProgressCallback& callback, std::string_view file = {},
                         std::uint64_t total = 0)
      : callback_(callback), file_(file), total_(total) {}

  void report(std::uint64_t done) {
    if (callback_) callback_({file_, done, total_});
    last_report_ = Clock::now();
  }

  void report_if_due(std::uint64_t done) {
    if (Clock::now() - last_report_ >= kHeartbeatPeriod) report(done);
  }

 private:
  using Clock = std::chrono::steady_clock;

  const ProgressCallback& callback_;
  std::string_view file_;
  std::uint64_t total_;
  Clock::time_point last_report_ = Clock::now();
};

}  // namespace rushlight::hub
