#pragma once

#include <chrono>
#include <string_view>

#include "rushlight/hub.h"

namespace rushlight::cli {

// Shows downloads on standard error: a bar on a terminal, and otherwise a line for each file.
ProgressCallback progress_bar();

// How far a long job has come, on standard error: in place on a terminal, and otherwise every few seconds.
class StatusLine {
 public:
  StatusLine();

  bool due() const;
  void show(std::string_view text);
  // Since the job began.
  double seconds() const;

 private:
  using Clock = std::chrono::steady_clock;

  bool in_place_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point shown_ = started_;
};

}  // namespace rushlight::cli
